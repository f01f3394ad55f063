import { createServer, type Server } from 'node:net';
import type { Forward } from './protocol';
import { connectThroughProxy, join } from './through-proxy';

/** Ports on the sandbox's loopback whose connections go through its proxy, for programs that know none. */
export class Forwards {
  private readonly servers = new Map<string, Server>();

  /** A port that a command already listens on stays the command's. */
  set(forwards: Forward[]): void {
    const wanted = new Map(forwards.map((each) => [`${each.address} ${each.port}`, each]));
    for (const [key, server] of this.servers) {
      if (wanted.has(key)) continue;
      server.close();
      this.servers.delete(key);
    }
    for (const [key, { address, port, to }] of wanted) {
      if (this.servers.has(key)) continue;
      const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
        socket.on('error', () => {});
        connectThroughProxy(to).then(
          (tunnel) => join(socket, tunnel),
          () => socket.destroy(),
        );
      });
      this.servers.set(key, server);
      server.on('error', () => server.listening || this.servers.delete(key)).listen(port, address);
    }
  }
}
