import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

/** Where the fakes of outside services listen at the moment. */
export const outsidePorts = new Set<number>();

export async function serveOnLoopback(
  handle: (request: IncomingMessage, body: string, response: ServerResponse) => unknown,
) {
  const server = createServer((request, response) => {
    text(request)
      .then((body) => handle(request, body, response))
      .catch((error: unknown) => response.destroy(error as Error));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  outsidePorts.add(port);
  return {
    url: `http://127.0.0.1:${port}`,
    stop: async () => {
      outsidePorts.delete(port);
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}
