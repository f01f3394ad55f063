import { once } from 'node:events';
import { createServer, get, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterAll, expect, test } from '@jest/globals';
import { EventStream, MAX_UNSENT_BYTES } from './event-stream';

const server = createServer().listen(0, '127.0.0.1');
await once(server, 'listening');
afterAll(() => void server.close().closeAllConnections());

const MEGABYTE = { data: { text: 'x'.repeat(2 ** 20) } };

/** The client reads nothing until it is resumed. */
async function stalledStream() {
  const request = get({ host: '127.0.0.1', port: (server.address() as AddressInfo).port, agent: false });
  const [, response] = (await once(server, 'request')) as [unknown, ServerResponse];
  const stream = new EventStream(response);
  const [client] = (await once(request, 'response')) as [IncomingMessage];
  client.on('error', () => {});
  return { stream, response, client };
}

test('a source that can wait goes at the pace of its client, which gets everything', async () => {
  const { stream, response, client } = await stalledStream();
  let [mostUnsent, received] = [0, 0];
  client.on('data', (chunk: Buffer) => (received += chunk.length));
  for (let count = 0; count < 32; count++) {
    await stream.send(MEGABYTE);
    mostUnsent = Math.max(mostUnsent, response.writableLength);
  }
  stream.end();
  await once(client, 'end');
  expect(mostUnsent).toBeLessThan(2 ** 20);
  expect(received).toBe(32 * `data: ${JSON.stringify(MEGABYTE.data)}\n\n`.length);
});

test('a source that waits for a client is let go when the client leaves', async () => {
  const { stream, client } = await stalledStream();
  const sending = stream.send(...Array.from({ length: 64 }, () => MEGABYTE));
  client.destroy();
  await sending;
  await nextTurn();
  expect(stream.closed.aborted).toBe(true);
});

test('a client that falls too far behind a source that cannot wait is dropped', async () => {
  const { stream, response } = await stalledStream();
  stream.push(MEGABYTE);
  expect(response.destroyed).toBe(false);
  for (let bytes = 0; bytes < 4 * MAX_UNSENT_BYTES; bytes += 2 ** 20) stream.push(MEGABYTE);
  expect(response.destroyed).toBe(true);
});
