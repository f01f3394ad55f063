import { connect, type Socket } from 'node:net';

/** Above the ports that Linux hands out by itself. */
export const PROXY_PORT = 61080;

/** Asks the sandbox's proxy for a connection to `host:port`. */
export function connectThroughProxy(target: string): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = connect({ host: '127.0.0.1', port: PROXY_PORT, allowHalfOpen: true }).setNoDelay();
    socket.on('error', reject).on('end', () => reject(new Error(`${target} cannot be reached.`)));
    socket.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n\r\n`);
    // The proxy writes its answer in one piece.
    socket.once('data', (chunk: Buffer) => {
      const [, status, reason] = /^\S+ (\d+) (.*)/.exec(chunk.toString('latin1', 0, 1024)) ?? [];
      if (status !== '200') return void socket.destroy(new Error(reason));
      socket.pause().unshift(chunk.subarray(chunk.indexOf('\r\n\r\n') + 4));
      resolve(socket);
    });
  });
}

/** Each side gets all that the other has sent before it is closed. */
export function join(one: Socket, other: Socket): void {
  one.pipe(other).pipe(one);
  one.on('error', () => {}).on('close', () => other.destroySoon());
  other.on('error', () => {}).on('close', () => one.destroySoon());
  if (one.destroyed) other.destroy();
}
