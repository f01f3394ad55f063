import type { Socket } from 'node:net';
import { connectDirectly, connectThrough } from './dial';
import type { Route } from './policy';

const FIRST_BUFFER_BYTES = 16 * 1024;
const MAX_BUFFER_BYTES = 256 * 1024;

/** Joins a client with its host. One that has asked to CONNECT is answered, and `head` is what it has sent already. */
export async function tunnel(client: Socket, route: Route, head?: Buffer): Promise<void> {
  const server = await (route.via ? connectThrough(route.via, route) : connectWithOneBuffer(route, client));
  if (client.destroyed) return void server.destroy();
  if (head) client.write('HTTP/1.1 200 Connection Established\r\n\r\n');
  if (head?.length) server.write(head);
  client.allowHalfOpen = true;
  client.pipe(server).pipe(client);
  client.on('close', () => (client.readableEnded ? server.destroySoon() : server.destroy()));
  server.on('close', () => client.destroySoon());
}

/** A stream would allocate 64 KB for each read. This reads into one buffer, and waits while the client holds it. */
async function connectWithOneBuffer(route: Route, client: Socket): Promise<Socket> {
  let buffer = Buffer.allocUnsafe(FIRST_BUFFER_BYTES);
  let isWaiting = false;
  const written = () => {
    if (!isWaiting || client.writableLength > 0) return;
    isWaiting = false;
    server.resume();
  };
  const server = await connectDirectly(route, {
    buffer: () => buffer,
    callback(bytes, filled) {
      client.write(filled.subarray(0, bytes), written);
      if (bytes === buffer.length && bytes < MAX_BUFFER_BYTES) buffer = Buffer.allocUnsafe(bytes * 4);
      isWaiting = client.writableLength > 0;
      return !isWaiting;
    },
  });
  return server;
}
