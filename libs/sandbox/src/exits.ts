import type { ChildProcess } from 'node:child_process';
import { createSocket, type BindOptions, type Socket as Datagrams } from 'node:dgram';
import { createServer, type Server, type Socket } from 'node:net';
import { bindLowPort, DNS_PORT, isLowPort, portOfExit, type RawSocket } from './raw-sockets';

const MAX_CONNECTIONS = 1024;

/**
 * Ways out of a sandbox, by name. Each is a port on its loopback, whose connections the runner gets. A name that ends in
 * `:PORT` has that port, and shares its limit on connections with those that begin alike.
 */
export type Exits = Record<string, (socket: Socket) => void>;

/** Answers a DNS query, or drops it. */
export type NameServer = (query: Buffer) => Promise<Buffer | undefined>;

export const exitNames = (exits: Exits, nameServer?: NameServer): string[] => [
  ...Object.keys(exits),
  ...(nameServer ? [`names:${DNS_PORT}`] : []),
];

/** Takes the sockets that a supervisor hands over as it starts, and returns their ports. All end with it. */
export function acceptExits(
  supervisor: ChildProcess,
  exits: Exits,
  nameServer?: NameServer,
): Promise<Record<string, number>> {
  const ports: Record<string, number> = {};
  const awaited = new Set(exitNames(exits, nameServer));
  const servers: (Server | Datagrams)[] = [];
  const connections: Record<string, Set<Socket>> = {};

  function accept(name: string, server: Server): void {
    const open = (connections[name.replace(/:.*/, '')] ??= new Set());
    servers.push(server);
    server.on('error', () => {});
    server.on('connection', (socket) => {
      if (open.size === MAX_CONNECTIONS) return void socket.destroy();
      open.add(socket);
      socket.setNoDelay().on('error', () => {});
      socket.on('close', () => open.delete(socket));
      exits[name]?.(socket);
    });
  }

  /** Where the runner has no right to the port either, programs are left with the proxy. */
  function acceptLow(name: string, socket: RawSocket): void {
    const port = portOfExit(name);
    if (!bindLowPort(socket, port)) socket.close();
    else if (nameServer && port === DNS_PORT) servers.push(serveNames(socket, nameServer));
    else accept(name, createServer({ allowHalfOpen: true }).listen(socket));
  }

  return new Promise((resolve) => {
    const done = () => resolve(ports);
    supervisor.on('message', ({ name, port }: { name: string; port: number }, handle: unknown) => {
      if (!awaited.delete(name)) return;
      ports[name] = port;
      if (isLowPort(portOfExit(name))) acceptLow(name, handle as RawSocket);
      else accept(name, handle as Server);
      if (awaited.size === 0) done();
    });
    if (awaited.size === 0) done();
    supervisor.once('error', done).once('exit', () => {
      awaited.clear();
      for (const server of servers) server.close();
      for (const open of Object.values(connections)) open.forEach((socket) => socket.destroy());
      done();
    });
  });
}

function serveNames(raw: RawSocket, nameServer: NameServer): Datagrams {
  const socket = createSocket('udp4').on('error', () => {});
  socket.on('message', (query, { port, address }) => {
    nameServer(query)
      .then((answer) => answer && socket.send(answer, port, address))
      .catch(() => {});
  });
  return socket.bind(raw as BindOptions);
}
