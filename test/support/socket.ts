import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { until } from '@convoke/testing';
import { WebSocket } from 'ws';
import { atEnd } from './clean-up';
import type { Client } from './client';

export interface Frame {
  id?: string;
  ok?: boolean;
  event?: string;
  payload: Record<string, unknown>;
  error?: { code: string; message: string };
}

/** The gateway hangs up on whoever watches when it loses Redis. With `reconnects`, they come back, as a client would. */
interface Watching {
  reconnects?: boolean;
}

/** `/ws`, connected as a client's human. */
export async function openSocket({ url, token }: Client, { reconnects = false }: Watching = {}) {
  const frames: Frame[] = [];
  const requests = new Map<string, string>();
  const answerTo = (id: string) => frames.find((frame) => frame.id === id);
  const request = (id: string, method: string, params: object) =>
    JSON.stringify({ type: 'req', id, method, params });
  let socket: WebSocket;
  const open = (greet = () => {}) => {
    socket = new WebSocket(`${url.replace('http', 'ws')}/ws`)
      .on('open', greet)
      .on('message', (data: Buffer) => frames.push(JSON.parse(data.toString()) as Frame))
      .on('error', () => {})
      .on('close', () => reconnects && open(askAgain));
    return socket;
  };
  const askAgain = () => {
    socket.send(request(randomUUID(), 'connect', { token }));
    for (const [id, json] of requests) if (!answerTo(id)) socket.send(json);
  };
  atEnd(() => ((reconnects = false), socket.terminate()));
  await once(open(), 'open');
  const ask = (method: string, params: object = {}) => {
    const id = randomUUID();
    const json = request(id, method, params);
    requests.set(id, json);
    if (socket.readyState === WebSocket.OPEN) socket.send(json);
    return until(`${method} is answered`, () => answerTo(id));
  };
  const methods = (await ask('connect', { token })).payload.methods as string[];
  return { ask, frames, methods, isOpen: () => socket.readyState === WebSocket.OPEN };
}

/** Server-sent events, collected as they come. */
export async function openStream(client: Client, path: string, { reconnects = false }: Watching = {}) {
  const stream = { text: '', open: true };
  const end = () => void (stream.open = false);
  const stop = new AbortController();
  atEnd(() => stop.abort());
  const open = async (): Promise<void> => {
    const { status, body } = await client.fetch('GET', path);
    if (status !== 200 || !body) throw new Error(`GET ${path}: ${status}`);
    void body
      .pipeThrough(new TextDecoderStream())
      .pipeTo(new WritableStream({ write: (text) => void (stream.text += text) }), { signal: stop.signal })
      .catch(() => {})
      .then(() => (reconnects && !stop.signal.aborted ? open() : end()))
      .catch(end);
  };
  await open();
  await until('the stream begins', () => stream.text);
  return stream;
}
