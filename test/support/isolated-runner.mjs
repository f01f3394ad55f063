// Runs inside a network namespace of its own: relays some loopback ports to Unix sockets, and then is the command.
// Usage: node isolated-runner.mjs SOCKET_FOLDER BIN ARGUMENT...
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';

const [, folder] = process.argv.splice(1, 2);
for (const port of readdirSync(folder)) {
  const relay = createServer({ noDelay: true }, (socket) =>
    pipeline(socket, connect(join(folder, port)), socket, () => socket.destroy()),
  );
  await once(relay.listen(Number(port), '127.0.0.1').unref(), 'listening');
}
await import(process.argv[1]);
