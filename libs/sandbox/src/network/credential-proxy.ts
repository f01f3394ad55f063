import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { unescape } from 'node:querystring';
import type { Transform } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { endpointOf } from '@convoke/contracts';
import { MASK } from '@convoke/secrets';
import { createDoor } from '../door';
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
  /** The parts of `url` and `headers` that must not come back in, should the server repeat them. */
  secrets: string[];
}

/** Indexes, which name their files by whole addresses. Other files may have a checksum, so their links stay. */
const INDEX = /^[^;]*[/+](json|html)\s*(;|$)/i;
/** Only these are unpacked, since a server may call a tarball's own compression its encoding. */
const TEXT = /^text\/|^[^;]*(json|html|xml|yaml|toml|script)/i;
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

/** The path of a credential's `url`, with a dash for each step that holds a secret. */
export const pathInSandbox = ({ url, secrets }: Credential): string =>
  url.pathname.replace(/[^/]+/g, (step) =>
    secrets.some((secret) => unescape(step).includes(secret)) ? '-' : step,
  );

/** As it is, and as an address, a form or JSON would hold it. */
function spellingsOf(secret: string): string[] {
  const encoded = [encodeURIComponent(secret), new URLSearchParams({ '': secret }).toString().slice(1)];
  const inLowerCase = encoded.map((text) => text.replace(/%../g, (code) => code.toLowerCase()));
  const json = JSON.stringify(secret).slice(1, -1);
  return [secret, ...encoded, ...inLowerCase, json, json.replaceAll('/', '\\/')];
}

/** As git tells it, by a NUL near the start. Archives have one in their first bytes. */
async function isBinary(body: IncomingMessage): Promise<boolean> {
  if (!body.complete && body.readableLength === 0 && !body.destroyed)
    await new Promise<void>((resolve) => {
      const done = () => (body.off('readable', done).off('close', done), resolve());
      body.on('readable', done).on('close', done);
    });
  const first = body.readableLength > 0 && (body.read() as Buffer);
  if (first) body.unshift(first);
  return first && first.includes(0);
}

/** Stands for a server at `origin` in the sandbox, under the same paths, and adds its credential to each request. */
export function createCredentialProxy(
  credential: Credential,
  origin: string,
  client: HttpClient,
  onRefusal: OnRefusal,
): Server {
  const { variable, url, headers, secrets } = credential;
  const masks: Replacements = new Map(secrets.flatMap(spellingsOf).map((secret) => [secret, MASK]));
  const folder = url.pathname.replace(/\/?$/, '/');
  const shown = pathInSandbox(credential).replace(/\/?$/, '/');
  const links: Replacements = new Map(masks);
  for (const slash of ['/', '\\/']) {
    const link = (from: string, to: string) =>
      links.set(from.replaceAll('/', slash), to.replaceAll('/', slash));
    link(url.origin + folder, origin + shown);
    link(`${url.protocol}//${url.hostname}:${endpointOf(url).port}${folder}`, origin + shown);
    if (shown !== folder) link(folder, shown);
  }

  /** A header that holds a secret in some other percent-encoding is masked whole. */
  function inHeader(value: string): string {
    const passed = replaceIn(value, links);
    const decoded = [unescape(passed), unescape(unescape(passed))];
    return secrets.some((secret) => decoded.some((text) => text.includes(secret))) ? MASK : passed;
  }

  /** A redirect elsewhere is the client's to follow, without the credential. */
  function redirected(location: string, from: URL): string {
    if (!URL.canParse(location, from.href)) return location;
    const to = new URL(location, from);
    return isBelow(to, url) ? origin + to.href.slice(to.origin.length) : to.href;
  }

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname: asked, search } = new URL(request.url ?? '', origin);
    const isShown = `${asked}/`.startsWith(shown);
    const pathname = isShown ? folder.slice(0, -1) + asked.slice(shown.length - 1) : asked;
    const target = Object.assign(new URL(url.origin), { pathname, search });
    // TRACE has a server send the request back.
    if (!isBelow(target, url) || request.method === 'TRACE')
      throw new Refusal(endpointOf(url), `${variable} leads only to what is below ${shown}`, false);
    const answer = await client.send(target, request, response, {
      ...endToEnd(request.headers),
      'accept-encoding': 'identity',
      ...headers,
    });

    // A session's cookie is as good as the token.
    const passed = { ...endToEnd(answer.headers), 'set-cookie': undefined };
    passed.location &&= redirected(passed.location, target);
    const type = passed['content-type'] ?? 'text/plain';
    const decoder = TEXT.test(type) && DECODERS.get(passed['content-encoding']);
    const hasBody = request.method !== 'HEAD' && ![204, 304].includes(answer.statusCode as number);
    const steps: Transform[] = [];
    if (hasBody && (decoder || !(await isBinary(answer)))) {
      if (decoder) delete passed['content-encoding'];
      delete passed['content-length'];
      steps.push(...(decoder ? [decoder()] : []), replacing(INDEX.test(type) ? links : masks));
    }
    for (const [name, value] of Object.entries(passed))
      if (typeof value === 'string') response.setHeader(name, inHeader(value));
    await pipeline([answer, ...steps, response.writeHead(answer.statusCode as number)]);
  }

  return createDoor((request, response) => {
    forward(request, response).catch((error: unknown) =>
      respondWith(response, failureOf(error, url.host, onRefusal)),
    );
  });
}
