// Nothing in a sandbox may bind a port below 1024, and bubblewrap can grant that only when root runs it. Linux lets the
// user who made a namespace do so from outside. So the supervisor makes the socket, and the runner binds it. Node has
// no public way to hold an unbound socket, so these are the handles that its `cluster` passes round.
import { constants } from 'node:os';

/** `bind` returns an error number, negated. */
export interface RawSocket {
  bind(address: string, port: number, flags: number): number;
  close(): void;
}

type Wrap = Record<string, new (kind: number) => RawSocket>;

export const DNS_PORT = 53;
export const FIRST_OPEN_PORT = 1024;

/** The exit at the port of DNS is UDP. Each takes all of loopback, where every name has an address. */
export function rawSocketFor(port: number): RawSocket {
  const kind = port === DNS_PORT ? 'UDP' : 'TCP';
  const wrap = (process as unknown as { binding(name: string): Wrap }).binding(`${kind.toLowerCase()}_wrap`);
  const socket = new (wrap[kind] as Wrap[string])(0);
  // This fails, but only a bind makes the socket.
  bindLowPort(socket, port);
  return socket;
}

/** Returns whether the socket now has that port. */
export const bindLowPort = (socket: RawSocket, port: number): boolean =>
  [0, -constants.errno.EINVAL].includes(socket.bind('0.0.0.0', port, 0));

export const portOfExit = (name: string): number => Number(name.split(':')[1] ?? 0);
export const isLowPort = (port: number): boolean => port > 0 && port < FIRST_OPEN_PORT;
