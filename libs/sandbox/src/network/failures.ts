import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { messageOf } from '@convoke/contracts';
import { Refusal } from './policy';

/** What a client is told in place of a host's answer. */
export interface Failure {
  status: number;
  text: string;
}

export type OnRefusal = (refusal: Refusal) => void;

export function failureOf(error: unknown, target: string, onRefusal: OnRefusal): Failure {
  if (error instanceof Refusal) {
    onRefusal(error);
    return { status: 403, text: error.message };
  }
  const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  return { status: 502, text: `${target} cannot be reached: ${cause}.` };
}

/** Many clients show only the status line, so the reason is there too. */
const statusLine = (text: string) => text.replace(/[^\x20-\x7e]/g, '?');

export function respondWith(response: ServerResponse, { status, text }: Failure): void {
  if (response.headersSent) response.destroy();
  else response.writeHead(status, statusLine(text), { 'content-type': 'text/plain' }).end(`${text}\n`);
}

export function hangUpWith(client: Socket, { status, text }: Failure): void {
  const body = `${statusLine(text)}\n`;
  const headers = `Content-Type: text/plain\r\nContent-Length: ${body.length}\r\nConnection: close`;
  client.resume().end(`HTTP/1.1 ${status} ${statusLine(text)}\r\n${headers}\r\n\r\n${body}`);
}
