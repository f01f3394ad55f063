import type { ChildProcess } from 'node:child_process';
import type { Server, Socket } from 'node:net';

const MAX_CONNECTIONS = 1024;

/** Ways out of a sandbox, by name. Each is a port on its loopback, whose connections the runner gets. A name that ends in `:PORT` has that port. */
export type Exits = Record<string, (socket: Socket) => void>;

/** Takes the listening sockets that a supervisor hands over as it starts, and returns their ports. All end with it. */
export function acceptExits(supervisor: ChildProcess, exits: Exits): Promise<Record<string, number>> {
  const ports: Record<string, number> = {};
  const open = new Set<Server | Socket>();
  supervisor.on('message', ({ name, port }: { name: string; port: number }, handle) => {
    const server = handle as Server;
    ports[name] = port;
    server.maxConnections = MAX_CONNECTIONS;
    open.add(server);
    server.on('connection', (socket) => {
      open.add(socket);
      socket.setNoDelay().on('error', () => {});
      socket.on('close', () => open.delete(socket));
      exits[name]?.(socket);
    });
    if (Object.keys(ports).length === Object.keys(exits).length) done();
  });
  let done = () => {};
  return new Promise((resolve) => {
    done = () => resolve(ports);
    if (Object.keys(exits).length === 0) done();
    supervisor.once('error', done).once('exit', () => {
      for (const each of open) void ('destroy' in each ? each.destroy() : each.close());
      done();
    });
  });
}
