import { once } from 'node:events';
import { createServer, type AddressInfo, type Server } from 'node:net';
import { isLowPort, portOfExit, rawSocketFor } from '../raw-sockets';

/**
 * Listens on the sandbox's loopback, and hands each listening socket to the runner, which accepts connections on it
 * from outside. The channel that carries them is closed before any command can write to it.
 */
export async function handOverExits(names: string[]): Promise<void> {
  // An unbound socket does not keep this process alive while it waits for its turn.
  process.channel?.ref();
  for (const name of names) {
    let port = portOfExit(name);
    let socket: { close(): unknown };
    if (isLowPort(port)) socket = rawSocketFor(port);
    else {
      const server = (socket = createServer().listen(port, '127.0.0.1'));
      await once(server, 'listening');
      ({ port } = server.address() as AddressInfo);
    }
    await new Promise((resolve) => process.send?.({ name, port }, socket as Server, resolve));
    socket.close();
  }
  process.disconnect?.();
}
