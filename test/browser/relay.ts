import { once } from 'node:events';
import { createServer, request, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Client } from '../support/client';

/** Stands between a browser and a gateway. It sees what a shared worker asks for, which a page's own hooks do not. */
export class Relay {
  /** How many event streams are open. */
  streams = 0;
  /** The API's paths that were sent anything but a GET. */
  readonly writes: string[] = [];
  /** These reach the gateway, and their connection is cut once the answer has begun. */
  losesAnswersTo: RegExp | undefined;
  /** These go no further until their promise resolves. */
  holds: ((path: string) => Promise<unknown> | undefined) | undefined;
  private readonly server = createServer((from, to) => void this.pass(from, to));
  private port = 0;

  constructor(private readonly gateway: Client) {}

  get api(): Client {
    return new Client(`http://127.0.0.1:${this.port}`, this.gateway.token);
  }

  async start(): Promise<this> {
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
    this.port = (this.server.address() as AddressInfo).port;
    return this;
  }

  async stop(): Promise<void> {
    if (!this.server.listening) return;
    this.server.close().closeAllConnections();
    await once(this.server, 'close');
  }

  private async pass(from: IncomingMessage, to: ServerResponse): Promise<void> {
    const { method, headers, url = '' } = from;
    if (method !== 'GET' && /^\/v1\/(?!sign-in)/.test(url)) this.writes.push(url);
    await this.holds?.(url);
    if (to.closed) return;
    const onward = request(this.gateway.url + url, { method, headers, agent: false }, (answer) => {
      to.writeHead(answer.statusCode ?? 500, answer.headers).flushHeaders();
      if (this.losesAnswersTo?.test(url)) return void to.socket?.end();
      if (answer.headers['content-type'] === 'text/event-stream') {
        this.streams++;
        to.once('close', () => this.streams--);
      }
      answer.on('error', () => to.destroy()).pipe(to);
    });
    from.pipe(onward.on('error', () => to.destroy()));
    to.once('close', () => onward.destroy());
  }
}
