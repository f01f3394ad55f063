import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { canonicalHost, type Endpoint } from '@convoke/contracts';
import { createDoor } from '../door';
import { failureOf, hangUpWith, respondWith, type OnRefusal } from './failures';
import { endToEnd, type HttpClient } from './http-client';
import type { NetworkPolicy } from './policy';
import { tunnel } from './tunnel';

const MAX_HOST_CHARS = 253;
const USAGE = {
  status: 400,
  text: "This is the sandbox's proxy. It takes CONNECT host:port, or a request for a whole http:// address.",
};

function parseAuthority(authority: string): Endpoint | undefined {
  const [, written = '', port] = /^([\w.-]+|\[[\da-f:.]+\]):(\d{1,5})$/i.exec(authority) ?? [];
  const host = canonicalHost(written);
  const isValid = host && host.length <= MAX_HOST_CHARS && Number(port) >= 1 && Number(port) <= 65_535;
  return isValid ? { host, port: Number(port) } : undefined;
}

/** The HTTP proxy that a sandbox's commands use. It does not look into TLS. */
export function createProxy(policy: NetworkPolicy, client: HttpClient, onRefusal: OnRefusal): Server {
  async function forward(url: URL, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const answer = await client.send(url, request, response, endToEnd(request.headers));
    response.writeHead(answer.statusCode as number, endToEnd(answer.headers)).flushHeaders();
    await pipeline(answer, response);
  }

  return createDoor((request, response) => {
    const { url: address = '' } = request;
    const url = /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
    if (!url || url.hostname.length > MAX_HOST_CHARS) return respondWith(response, USAGE);
    forward(url, request, response).catch((error: unknown) =>
      respondWith(response, failureOf(error, url.host, onRefusal)),
    );
  }).on('connect', ({ url: authority = '' }: IncomingMessage, socket: Socket, head: Buffer) => {
    const endpoint = parseAuthority(authority);
    if (!endpoint) return hangUpWith(socket, USAGE);
    policy
      .route(endpoint)
      .then((route) => policy.dialling(() => tunnel(socket, route, head)))
      .catch((error: unknown) => hangUpWith(socket, failureOf(error, authority, onRefusal)));
  });
}
