import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { unescape } from 'node:querystring';
import type { Transform } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { endpointOf } from '@convoke/contracts';
import { MASK } from '@convoke/secrets';
import { failureOf, respondWith, type OnRefusal } from './failures';
import { endToEnd, type HttpClient } from './http-client';
import { Refusal } from './policy';
import { replaceIn, replacing, type Replacements } from './replace-stream';

/** One of a team's `sandbox.credentials`, with its values looked up. */
export interface Credential {
  variable: string;
  url: URL;
  /** By names in lower case. */
  headers: Record<string, string>;
  /** The parts of `headers` that must not come back in, should the server repeat them. */
  secrets: string[];
}

/** Indexes, which name their files by whole addresses. Other files may have a checksum, so their links stay. */
const INDEX = /^[^;]*[/+](json|html)\s*(;|$)/i;
const TEXT = /^(text\/|[^;]*[/+]xml\s*(;|$))/i;
const DECODERS = new Map<string | undefined, () => Transform>([
  ['gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/** Servers differ in how they read `..%2f`, `..;` and `\`, so a path with any such step is not below anything. */
export function isBelow(target: URL, base: URL): boolean {
  const steps = unescape(unescape(target.pathname)).split(/[/\\;]/);
  const folder = base.pathname.replace(/\/?$/, '/');
  return target.origin === base.origin && `${target.pathname}/`.startsWith(folder) && !steps.includes('..');
}

/** Stands for a server at `origin` in the sandbox, under the same paths, and adds its credential to each request. */
export function createCredentialProxy(
  { variable, url, headers, secrets }: Credential,
  origin: string,
  client: HttpClient,
  onRefusal: OnRefusal,
): Server {
  const masks: Replacements = new Map(secrets.map((secret) => [secret, MASK]));
  const folder = url.pathname.replace(/\/?$/, '/');
  const links: Replacements = new Map(masks);
  for (const outside of [url.origin, `${url.protocol}//${url.hostname}:${endpointOf(url).port}`])
    for (const slash of ['/', '\\/'])
      links.set((outside + folder).replaceAll('/', slash), (origin + folder).replaceAll('/', slash));

  /** A redirect elsewhere is the client's to follow, without the credential. */
  function redirected(location: string, from: URL): string {
    if (!URL.canParse(location, from.href)) return location;
    const to = new URL(location, from);
    return isBelow(to, url) ? origin + to.href.slice(to.origin.length) : to.href;
  }

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname, search } = new URL(request.url ?? '', origin);
    const target = Object.assign(new URL(url.origin), { pathname, search });
    // TRACE has a server send the request back.
    if (!isBelow(target, url) || request.method === 'TRACE')
      throw new Refusal(endpointOf(url), `${variable} leads only to what is below ${folder}`, false);
    const answer = await client.send(target, request, response, {
      ...endToEnd(request.headers),
      'accept-encoding': 'identity',
      ...headers,
    });

    // A session's cookie is as good as the token.
    const passed = { ...endToEnd(answer.headers), 'set-cookie': undefined };
    passed.location &&= redirected(passed.location, target);
    const type = passed['content-type'] ?? 'text/plain';
    const replacements = INDEX.test(type) ? links : TEXT.test(type) && masks;
    const hasBody = request.method !== 'HEAD' && ![204, 304].includes(answer.statusCode as number);
    const steps: Transform[] = [];
    if (replacements && hasBody) {
      const decoder = DECODERS.get(passed['content-encoding']);
      if (decoder) delete passed['content-encoding'];
      delete passed['content-length'];
      steps.push(...(decoder ? [decoder()] : []), replacing(replacements));
    }
    for (const [name, value] of Object.entries(passed))
      if (typeof value === 'string') response.setHeader(name, replaceIn(value, links));
    await pipeline([answer, ...steps, response.writeHead(answer.statusCode as number)]);
  }

  return createServer((request, response) => {
    forward(request, response).catch((error: unknown) =>
      respondWith(response, failureOf(error, url.host, onRefusal)),
    );
  });
}
