import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

export type Proxy = Awaited<ReturnType<typeof startProxy>>;

/** A network that can fail, between Convoke and a server that the test has started on loopback. */
export async function startProxy(target: string) {
  const url = new URL(target);
  const { hostname, port } = url;
  const sockets = new Set<Socket>();
  let closed = false;
  let stall: { after: RegExp; done: () => void } | undefined;
  let loss: { of: RegExp; left: number; done: () => void } | undefined;

  const server = createServer({ noDelay: true }, (client) => {
    if (closed) return void client.resetAndDestroy();
    const upstream = connect({ host: hostname, port: Number(port), noDelay: true });
    for (const [socket, other] of [
      [client, upstream],
      [upstream, client],
    ] as const) {
      sockets.add(socket);
      socket.on('error', () => other.destroy()).on('close', () => (sockets.delete(socket), other.end()));
      socket.pipe(other);
    }
    client.on('data', (request) => {
      if (!stall?.after.test(request.toString('latin1'))) return;
      for (const socket of sockets) socket.pause();
      stall.done();
      stall = undefined;
    });
    client.on('data', function loseReply(request) {
      if (!loss?.of.test(request.toString('latin1'))) return;
      client.off('data', loseReply);
      upstream.unpipe(client);
      upstream.once('data', () => client.destroy()).resume();
      if (--loss.left > 0) return;
      loss.done();
      loss = undefined;
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;

  const drop = () => sockets.forEach((socket) => socket.destroy());
  return {
    url: url.href.replace(/\/$/, ''),
    /** Cuts every connection. */
    drop,
    /** Cuts every connection, and refuses new ones until `open`. */
    close: () => ((closed = true), drop()),
    open: () => void (closed = false),
    /** Lets the next such request through, and then holds all traffic until `flow`. */
    stallAfter: (after: RegExp) => new Promise<void>((done) => (stall = { after, done })),
    /** Lets the replies that are held go on, and no request. */
    flowBack: () => sockets.forEach((socket) => socket.remotePort === Number(port) && socket.resume()),
    flow: () => sockets.forEach((socket) => socket.resume()),
    /** Lets the next `times` such requests through, and cuts their connections in place of the replies. */
    loseReplies: (of: RegExp, times: number) =>
      new Promise<void>((done) => (loss = { of, left: times, done })),
    stop: async () => {
      drop();
      await once(server.close(), 'close');
    },
  };
}
