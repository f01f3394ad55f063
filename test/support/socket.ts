import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { until } from '@convoke/testing';
import { WebSocket } from 'ws';
import { atEnd } from './clean-up';
import type { Client } from './client';

interface Frame {
  id?: string;
  ok?: boolean;
  event?: string;
  payload: Record<string, unknown>;
  error?: { code: string; message: string };
}

/** `/ws`, open but not yet connected as anyone. */
export async function socketTo({ url }: Client, headers: Record<string, string> = {}) {
  const socket = new WebSocket(`${url.replace('http', 'ws')}/ws`, { headers });
  const frames: Frame[] = [];
  socket.on('message', (data: Buffer) => frames.push(JSON.parse(data.toString()) as Frame));
  atEnd(() => socket.terminate());
  await once(socket, 'open');
  const ask = (method: string, params: object = {}) => {
    const id = randomUUID();
    socket.send(JSON.stringify({ type: 'req', id, method, params }));
    return until(`${method} is answered`, () => frames.find((frame) => frame.id === id));
  };
  return { socket, frames, ask, events: () => frames.flatMap(({ event }) => event ?? []) };
}

/** `/ws`, connected as a client's human. */
export async function openSocket(client: Client) {
  const { socket, frames, ask } = await socketTo(client);
  const methods = (await ask('connect', { token: client.token })).payload.methods as string[];
  return { ask, frames, methods, isOpen: () => socket.readyState === WebSocket.OPEN };
}

/** Server-sent events, collected as they come. */
export async function openStream(client: Client, path: string) {
  const { status, body } = await client.fetch('GET', path);
  if (status !== 200 || !body) throw new Error(`GET ${path}: ${status}`);
  const stream = { text: '', open: true };
  const stop = new AbortController();
  atEnd(() => stop.abort());
  void body
    .pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: (text) => void (stream.text += text) }), { signal: stop.signal })
    .catch(() => {})
    .then(() => (stream.open = false));
  await until('the stream begins', () => stream.text);
  return stream;
}
