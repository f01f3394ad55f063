import { once } from 'node:events';
import {
  Agent,
  request,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type OutgoingHttpHeaders,
  type ServerResponse,
} from 'node:http';
import type { Socket } from 'node:net';
import { endpointOf } from '@convoke/contracts';
import { connectDirectly, connectThrough, connectToProxy, refusedByProxy, secured } from './dial';
import type { NetworkPolicy, Route } from './policy';

/** Shorter than most servers keep an idle connection. */
const IDLE_MS = 1500;
/** It has no limit, and so no queue in which a request could outlive its client. The sandbox's connections are limited. */
const POOL = { keepAlive: true, timeout: IDLE_MS };
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect)$/;

/** Without those that concern only one connection. */
export const endToEnd = <T extends IncomingHttpHeaders>(headers: T): T =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name))) as T;

/** Each request brings its own way to connect, for when no idle connection to its host is left. */
class Pool extends Agent {
  override createConnection(
    options: object,
    done?: (error: Error | null, socket: Socket) => void,
  ): undefined {
    (options as { open: () => Promise<Socket> }).open().then(
      (socket) => done?.(null, Object.assign(socket, { allowHalfOpen: false })),
      (error: Error) => done?.(error, undefined as never),
    );
  }
}

async function open(route: Route, isTls: boolean): Promise<Socket> {
  if (!isTls) return route.via ? connectToProxy(route.via) : connectDirectly(route);
  return secured(await (route.via ? connectThrough(route.via, route) : connectDirectly(route)), route.host);
}

/** Sends a sandbox's HTTP requests on, where its policy allows. It follows no redirect. */
export class HttpClient {
  private readonly plain = new Pool(POOL);
  private readonly tls = new Pool(POOL);

  constructor(private readonly policy: NetworkPolicy) {}

  /** The request ends if `response` closes first. */
  async send(
    url: URL,
    incoming: IncomingMessage,
    response: ServerResponse,
    headers: OutgoingHttpHeaders,
  ): Promise<IncomingMessage> {
    const isTls = url.protocol === 'https:';
    const route = await this.policy.route(endpointOf(url), !isTls);
    if (incoming.socket.destroyed) throw new Error('the client has gone');
    const via = isTls ? undefined : route.via;
    const options = {
      host: route.host,
      port: route.port,
      method: incoming.method,
      path: `${via ? url.origin : ''}${url.pathname}${url.search}`,
      headers: {
        ...headers,
        ...via?.headers,
        // Without it, the body of a GET would go out unframed, and be read as a request of its own.
        ...(incoming.headers['transfer-encoding'] && { 'transfer-encoding': 'chunked' }),
        host: url.host,
      },
      agent: isTls ? this.tls : this.plain,
      open: () => this.policy.dialling(() => open(route, isTls)),
    };
    const outgoing = request(options).on('error', () => {});
    response.on('close', () => response.writableFinished || outgoing.destroy());
    const [answer] = (await once(incoming.pipe(outgoing), 'response')) as [IncomingMessage];
    if (via && answer.statusCode === 407) {
      answer.destroy();
      throw refusedByProxy(route, 407);
    }
    return answer;
  }

  close(): void {
    this.plain.destroy();
    this.tls.destroy();
  }
}
