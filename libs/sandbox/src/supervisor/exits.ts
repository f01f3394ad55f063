import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';

/**
 * Listens on the sandbox's loopback, and hands each listening socket to the runner, which accepts connections on it
 * from outside. The channel that carries them is closed before any command can write to it.
 */
export async function handOverExits(names: string[]): Promise<void> {
  for (const name of names) {
    const server = createServer().listen(Number(name.split(':')[1] ?? 0), '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address() as AddressInfo;
    await new Promise((resolve) => process.send?.({ name, port }, server, resolve));
    server.close();
  }
  process.disconnect?.();
}
