import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { FakeChat } from '@convoke/testing';

/** What to attach in the fake chat, for the proxy to serve its own content instead. */
export const STAND_IN = Buffer.from('A large file');

export const TOO_LARGE = Symbol('too large');

export interface Transfers {
  download: () => Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
  /** It may resolve to `TOO_LARGE`. */
  upload: (body: AsyncIterable<Uint8Array>) => Promise<unknown>;
}

/** The fakes hold files whole. This stands before one, streams its downloads and uploads, and passes the rest on. */
export async function withFileProxy<Chat extends FakeChat>(chat: Chat, transfers: Transfers): Promise<Chat> {
  const baseUrl = String(chat.channel.base_url);
  const { origin } = new URL(baseUrl);

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { method, url = '', headers } = request;
    const json = (body: object, status = 200) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (url.includes('/media/config')) return json({});
    const isUpload = /\/upload\b|\/sendDocument/.test(url);
    if (isUpload && (await transfers.upload(request)) === TOO_LARGE)
      return json({ ok: false, error_code: 413, description: 'Request Entity Too Large' }, 413);
    // Matrix's fake must know the upload that a message names.
    if (isUpload && !url.startsWith('/_matrix/')) return json({ ok: true, result: {} });
    // The fake has not seen the upload.
    if (url.includes('/files.completeUploadExternal')) return json({ ok: true });
    const passed = ['authorization', 'content-type'].flatMap((name) =>
      headers[name] ? [[name, String(headers[name])]] : [],
    );
    const body = isUpload ? STAND_IN : method === 'GET' ? undefined : await buffer(request);
    const answer = await fetch(origin + url, { method, headers: passed, body });
    const text = await answer.text();
    if (text === STAND_IN.toString()) return pipeline(transfers.download(), response);
    response.writeHead(answer.status, { 'content-type': 'application/json' });
    return response.end(text.replaceAll(origin, own));
  }

  const server = createServer((request, response) => {
    handle(request, response).catch(() => response.destroy());
  });
  server.requestTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const own = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    ...chat,
    channel: { ...chat.channel, base_url: baseUrl.replace(origin, own) },
    stop: () => (server.close().closeAllConnections(), chat.stop()),
  };
}
