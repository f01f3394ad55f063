import { createServer, type RequestListener, type Server, type ServerOptions } from 'node:http';
import type { Socket } from 'node:net';

const MAX_PIPELINED = 100;

/**
 * An HTTP server for a sandbox's commands. Node would start every pipelined request at once, hold all their answers, and
 * never close those that had not had their turn. Here each waits for the answer before it, and too many end the connection.
 */
export function createDoor(handle: RequestListener, options: ServerOptions = {}): Server {
  const waiting = new WeakMap<Socket, number>();
  const count = (socket: Socket, change: number) => waiting.set(socket, (waiting.get(socket) ?? 0) + change);
  const take: RequestListener = (request, response) => {
    const { socket } = request;
    if (response.socket) return handle(request, response);
    if (waiting.get(socket) === MAX_PIPELINED) return void socket.destroy();
    count(socket, 1);
    response.once('socket', () => {
      count(socket, -1);
      // Node is not done with the response until this event has returned.
      process.nextTick(() => socket.destroyed || handle(request, response));
    });
  };
  // The answers that Node gives by itself would not be counted.
  return createServer({ ...options, requireHostHeader: false }, take).on('checkExpectation', take);
}
