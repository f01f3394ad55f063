import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** Binary, as packages are. */
const CHUNK = Buffer.alloc(2 ** 20, 'x\0');

/** `/MB/RATE` is that many megabytes, at up to RATE megabytes a second. */
const download: RequestListener = (request, response) => {
  const [megabytes = 0, rate = Infinity] = (request.url ?? '').split('/').slice(1).map(Number);
  response.writeHead(200, {
    'content-type': 'application/octet-stream',
    'content-length': megabytes * CHUNK.length,
  });
  void (async () => {
    const startMs = performance.now();
    for (let sent = 0; sent < megabytes; sent++) {
      const earlyMs = startMs + (sent / rate) * 1000 - performance.now();
      if (earlyMs > 0) await sleep(earlyMs);
      if (!response.write(CHUNK)) await once(response, 'drain');
    }
    response.end();
  })();
};

/** Runs in a process of its own, and tells its parent its ports. */
export async function serve(cert: string, key: string): Promise<void> {
  const servers = [
    createServer(download),
    createTlsServer({ cert: readFileSync(cert), key: readFileSync(key) }, download),
  ];
  await Promise.all(servers.map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  process.send?.(servers.map((server) => (server.address() as AddressInfo).port));
  process.on('disconnect', () => process.exit());
}
