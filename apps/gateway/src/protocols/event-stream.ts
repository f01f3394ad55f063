import type { Response } from 'express';
import { EVENT_STREAM_HEADERS } from '../api/runs/events.controller';

const KEEP_ALIVE_MS = 15_000;

/** Begins server-sent events, and returns what sends one. A quiet stream is kept alive for proxies' sake. */
export function openEventStream(response: Response): (data: object) => void {
  response.writeHead(200, EVENT_STREAM_HEADERS).flushHeaders();
  const write = (text: string) => void (response.writableEnded || response.write(text));
  if (!response.closed) {
    const timer = setInterval(() => write(': still here\n\n'), KEEP_ALIVE_MS);
    response.on('close', () => clearInterval(timer));
  }
  return (data) => write(`data: ${JSON.stringify(data)}\n\n`);
}
