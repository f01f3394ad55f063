// Every Node program in a sandbox with a network loads this first. Node's `fetch`, `http` and `net` know no proxy, so
// each connection that would leave the sandbox is led to a relay in the same process, and from there to the proxy.
import { createServer, Socket, type LookupFunction, type TcpSocketConnectOpts } from 'node:net';
import { connectThroughProxy, join, PROXY_PORT } from './through-proxy';

const RELAY_PORT = PROXY_PORT - 1;
const OWN = /^(localhost|sandbox|127(\.\d+){3}|::1?|::ffff:127\..*|0\.0\.0\.0)$/i;

const randomByte = () => 1 + Math.floor(Math.random() * 254);

/** The port must be known before the relay listens, so each relay has a loopback address of its own instead. */
const relayTo =
  (target: string): LookupFunction =>
  (_host, { all }, answer) => {
    const fail = (error: Error) => answer(Object.assign(error, { code: 'ECONNREFUSED' }), '', 4);
    connectThroughProxy(target).then((tunnel) => {
      const address = `127.${128 + (randomByte() >> 1)}.${randomByte()}.${randomByte()}`;
      const relay = createServer({ allowHalfOpen: true }, (socket) => {
        relay.close();
        join(socket.setNoDelay().unref(), tunnel);
      });
      tunnel.unref();
      relay.unref().on('error', fail);
      relay.listen({ host: address, port: RELAY_PORT, exclusive: true }, () =>
        answer(null, all ? [{ address, family: 4 }] : address, 4),
      );
    }, fail);
  };

/** `connect` takes a port and a host, options, or from Node itself a list that holds options. */
function optionsIn(args: unknown[]): Partial<TcpSocketConnectOpts & { path: string }> {
  const [first, second] = args;
  if (typeof first === 'object') return first ?? {};
  return { port: Number(first), host: typeof second === 'string' ? second : undefined };
}

const connect = Reflect.get(Socket.prototype, 'connect') as (this: Socket, ...args: unknown[]) => Socket;

Socket.prototype.connect = function (this: Socket, ...given: unknown[]) {
  const args = Array.isArray(given[0]) ? (given[0] as unknown[]) : given;
  const options = optionsIn(args);
  const { host, port, path } = options;
  if (path || !port || typeof host !== 'string' || !host || OWN.test(host)) return connect.apply(this, given);
  const isAddress = /^[\d.]+$|:/.test(host);
  const lookup = relayTo(`${host.includes(':') ? `[${host}]` : host}:${port}`);
  // Node looks up only names.
  const relayed = { ...options, host: isAddress ? 'localhost' : host, port: RELAY_PORT, family: 4, lookup };
  return connect.call(this, relayed, ...args.filter((each) => typeof each === 'function'));
};
