// Measures the CPU of one model call, beside the `openai` client, against a server that answers at once.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { median } from '../median';
import { callers, cpuMsPerCall } from './measure';

const CALLS = 1000;
const ROUNDS = 5;

function serve() {
  const words = Array.from({ length: 8 }, () => 'Done. ');
  const head = { id: 'chatcmpl-1', created: 1, model: 'gpt-4.1-mini' };
  const usage = { prompt_tokens: 1500, completion_tokens: 16, total_tokens: 1516 };
  const message = { role: 'assistant', content: words.join('') };
  const whole = JSON.stringify({ ...head, choices: [{ index: 0, message, finish_reason: 'stop' }], usage });
  const piece = (delta: object, finish_reason: string | null = null) => ({
    ...head,
    choices: [{ index: 0, delta, finish_reason }],
  });
  const events = [
    ...words.map((content) => piece({ role: 'assistant', content })),
    piece({}, 'stop'),
    { ...head, choices: [], usage },
  ];
  const stream = [...events.map((event) => JSON.stringify(event)), '[DONE]'].map(
    (data) => `data: ${data}\n\n`,
  );
  const server = createServer(
    (request, response) =>
      void text(request).then((body) => {
        const streams = body.includes('"stream":true');
        response.writeHead(200, { 'content-type': streams ? 'text/event-stream' : 'application/json' });
        for (const part of streams ? stream : [whole]) response.write(part);
        response.end();
      }),
  ).listen(0, '127.0.0.1', () =>
    process.send?.(`http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`),
  );
  process.on('disconnect', () => process.exit());
}

async function measure() {
  const server = fork(new URL(import.meta.url), ['serve'], { execArgv: [] });
  const [url] = (await once(server, 'message')) as [string];
  for (const [name, call] of Object.entries(callers(url))) {
    if (process.argv[2] && name !== process.argv[2]) continue;
    await cpuMsPerCall(call, CALLS);
    const rounds: number[] = [];
    while (rounds.length < ROUNDS) rounds.push(await cpuMsPerCall(call, CALLS));
    console.log(
      `${name}: ${median(rounds).toFixed(3)} ms (median of ${rounds.map((ms) => ms.toFixed(3)).join(', ')})`,
    );
  }
  server.disconnect();
}

if (process.argv[2] === 'serve') serve();
else await measure();
