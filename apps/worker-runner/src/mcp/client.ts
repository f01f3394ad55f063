import { durationMs, messageOf, oneLine, Problem, type McpServer } from '@convoke/contracts';
import { withoutLogin } from '@convoke/secrets';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const LAST_WORDS_CHARS = 500;
/** More is kept than is shown, since half a secret would no longer be recognised. */
const KEPT_CHARS = 10_000;

export type McpClient = Client;

function httpTransportTo(server: McpServer) {
  const { url, headers: login } = withoutLogin(server.url ?? '');
  const headers = new Headers(login);
  for (const [name, value] of Object.entries(server.headers ?? {})) headers.set(name, value);
  return new StreamableHTTPClientTransport(url, {
    requestInit: { headers: Object.fromEntries(headers), redirect: 'error' },
  });
}

/** `server` has its credentials resolved. They go nowhere but to it. */
export async function connectTo(server: McpServer, redact: (text: string) => string): Promise<McpClient> {
  const { command, args, env, cwd } = server;
  const transport = command
    ? new StdioClientTransport({ command, args, env, cwd, stderr: 'pipe' })
    : httpTransportTo(server);
  let lastWords = '';
  if (transport instanceof StdioClientTransport)
    transport.stderr?.on(
      'data',
      (chunk: Buffer) => (lastWords = (lastWords + chunk.toString()).slice(-KEPT_CHARS)),
    );
  const client = new Client({ name: 'convoke', version: '1' });
  try {
    await client.connect(transport, { timeout: durationMs(server.timeout) });
    return client;
  } catch (error) {
    await client.close().catch(() => {});
    const cause = messageOf((error as Error).cause ?? error);
    const said =
      lastWords.trim() &&
      ` It said: ${oneLine(redact(lastWords).slice(-LAST_WORDS_CHARS), LAST_WORDS_CHARS)}`;
    throw new Problem(
      'invalid',
      `MCP server "${server.name}" cannot be reached: ${cause}. Check its entry under mcp_servers.${said}`,
      { cause: error },
    );
  }
}
