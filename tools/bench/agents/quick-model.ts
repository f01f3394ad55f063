import { once } from 'node:events';
import { delta, serveOnLoopback } from '@convoke/testing';

const event = (chunk: object) => `data: ${JSON.stringify(chunk)}\n\n`;
const PIECE = event(delta({ content: 'word '.repeat(200) }));
const END = [
  event(delta({}, 'stop')),
  event({ choices: [], usage: { prompt_tokens: 100, completion_tokens: 10 } }),
  'data: [DONE]\n\n',
].join('');

/** Answers Chat Completions at once, without parsing the request. Its `seed` is the megabytes of the reply. */
export const startQuickModel = () =>
  serveOnLoopback(async (_, body, response) => {
    const bytes = Number(/"seed":(\d+)/.exec(body)?.[1]) * 2 ** 20;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (let written = 0; written <= bytes; written += PIECE.length)
      if (!response.write(PIECE)) await once(response, 'drain');
    response.end(END);
  });
