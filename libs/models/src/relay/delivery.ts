import type { ServerResponse } from 'node:http';
import type { ModelSpec } from '../spec';
import type { Body } from '../wire';
import { DIALECTS } from './dialects';
import { errorOf, sendJson } from './errors';
import { objectsIn, textIn } from './json';
import type { WireRequest } from './read-request';

const STREAM_HEADERS = { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' };

/** Takes a reply's events to the client: each at once, or as one JSON value at the end if it wants no stream. */
export class Delivery {
  /** Set while the client has not taken what was written. */
  busy: Promise<void> | undefined;
  private readonly held: Body[] = [];

  constructor(
    private readonly response: ServerResponse,
    private readonly request: WireRequest,
    private readonly spec: ModelSpec,
  ) {}

  get hasBegun(): boolean {
    return this.response.headersSent;
  }

  send(event: Body, json = JSON.stringify(event)): void {
    const { api, streams, wantsUsage } = this.request;
    if (!streams) return void this.held.push(event);
    if (!wantsUsage && event.usage && objectsIn(event.choices).length === 0) return;
    const name = api === 'openai-compatible' ? '' : `event: ${textIn(event.type).replace(/\s/g, '')}\n`;
    this.write(`${name}data: ${json.replaceAll('\n', ' ')}\n\n`);
  }

  /** Forgets what a try that failed has not yet sent. */
  reset(): void {
    this.held.length = 0;
  }

  end(): void {
    const { response, request, held, spec } = this;
    if (response.destroyed) return;
    if (!request.streams) return sendJson(response, 200, DIALECTS[request.api].assemble(held, spec));
    response.end(request.api === 'openai-compatible' ? 'data: [DONE]\n\n' : undefined);
  }

  /** Ends a stream that has begun with an error, so that no client takes the part for the whole. */
  break(status: number, reason: string): void {
    if (this.busy) return void this.response.destroy();
    this.send(DIALECTS[this.request.api].errorEvent(errorOf(status, reason)));
    this.response.end();
  }

  private write(text: string): void {
    const { response } = this;
    if (response.destroyed) return;
    if (!response.headersSent) response.writeHead(200, STREAM_HEADERS);
    if (response.write(text) || this.busy) return;
    this.busy = new Promise((resolve) => {
      const release = () => {
        response.off('drain', release).off('close', release);
        this.busy = undefined;
        resolve();
      };
      response.on('drain', release).on('close', release);
    });
  }
}
