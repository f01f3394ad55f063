import { durationMs, messageOf, Problem, type McpServer } from '@convoke/contracts';
import { oneLine } from '@convoke/state';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const LAST_WORDS_CHARS = 500;

export type McpClient = Client;

/** Credentials are resolved here, and go nowhere but to their server. */
export async function connectTo(
  server: McpServer,
  resolveValue: (value: string) => string,
): Promise<McpClient> {
  const resolved = (values: Record<string, string> = {}) =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, resolveValue(value)]));
  const transport = server.command
    ? new StdioClientTransport({
        command: server.command,
        args: server.args.map(resolveValue),
        env: resolved(server.env),
        cwd: server.cwd,
        stderr: 'pipe',
      })
    : new StreamableHTTPClientTransport(new URL(resolveValue(server.url ?? '')), {
        requestInit: { headers: resolved(server.headers), redirect: 'error' },
      });
  let lastWords = '';
  if (transport instanceof StdioClientTransport)
    transport.stderr?.on(
      'data',
      (chunk: Buffer) => (lastWords = (lastWords + chunk.toString()).slice(-LAST_WORDS_CHARS)),
    );
  const client = new Client({ name: 'convoke', version: '1' });
  try {
    await client.connect(transport, { timeout: durationMs(server.timeout) });
    return client;
  } catch (error) {
    await client.close().catch(() => {});
    const cause = messageOf((error as Error).cause ?? error);
    const said = lastWords.trim() && ` It said: ${oneLine(lastWords, LAST_WORDS_CHARS)}`;
    throw new Problem(
      'invalid',
      `MCP server "${server.name}" cannot be reached: ${cause}. Check its entry under mcp_servers.${said}`,
    );
  }
}
