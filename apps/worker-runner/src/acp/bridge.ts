import { realpathSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { McpServerStdio } from '@agentclientprotocol/sdk';
import type { BridgeRequest } from '@convoke/agent';
import type { ToolDefinition } from '@convoke/models';
import { Server } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import type { RequestQueue } from './request-queue';
import { BRIDGE_NAME } from './tool-calls';

const MAX_CONNECTIONS = 8;
const MAX_MESSAGE_BYTES = 16 * 2 ** 20;
/** Every agent can start an MCP server on stdio. This one joins its stdio to the bridge's port. */
const RELAY = `process.title = 'convoke-bridge';
const socket = require('node:net').connect({ port: +process.argv[1], host: '127.0.0.1', noDelay: true });
process.stdin.pipe(socket).on('close', () => process.exit()).pipe(process.stdout);`;

export const bridgeServer = (port: number): McpServerStdio => ({
  name: BRIDGE_NAME,
  command: realpathSync(process.execPath),
  args: ['--input-type=commonjs', '-e', RELAY.replaceAll('\n', ' '), String(port)],
  env: [],
});

/** Offers Convoke's tools over MCP, on the loopback of one agent's sandbox. It only queues a call: the gate decides. */
export function bridge(tools: ToolDefinition[], queue: RequestQueue): (socket: Socket) => void {
  const listed = tools.map(({ name, description, parameters }) => ({
    name,
    description,
    inputSchema: { ...parameters, type: 'object' as const },
  }));

  function serverFor(): Server {
    const server = new Server({ name: BRIDGE_NAME, version: '1' }, { capabilities: { tools: {} } });
    server.setRequestHandler('tools/list', () => ({ tools: listed }));
    server.setRequestHandler(
      'tools/call',
      ({ params: { name, arguments: args = {} } }, { mcpReq: { signal } }) =>
        new Promise((resolve) => {
          const answer = (text: string, isError = false) => {
            queue.remove(request);
            resolve({ content: [{ type: 'text', text }], isError });
          };
          const request: BridgeRequest = { type: 'bridge', calls: [{ name, arguments: args }], answer };
          if (!tools.some((tool) => tool.name === name)) return answer(`There is no tool "${name}".`, true);
          signal.addEventListener('abort', () => answer('The call was given up.', true));
          queue.add(request, () => answer('Not done: your prompt is over.', true));
        }),
    );
    return server;
  }

  let open = 0;
  return (socket) => {
    if (open === MAX_CONNECTIONS) return void socket.destroy();
    open++;
    const transport = new StdioServerTransport(socket, socket, { maxBufferSize: MAX_MESSAGE_BYTES });
    const served = serveStdio(serverFor, { transport, onerror: () => {} });
    socket.once('close', () => (open--, void served.close().catch(() => {})));
  };
}
