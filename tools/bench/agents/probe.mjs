// The smallest ACP agent. At its prompt it calls the model as its argument says, and answers with the milliseconds
// until each reply's first byte. It is plain JavaScript because the sandbox runs it as it is.
import { once } from 'node:events';
import { request } from 'node:http';
import { performance } from 'node:perf_hooks';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const { calls, promptBytes, replyMb, pauseMs } = JSON.parse(process.argv[2]);
const MESSAGE = 'const sum = (a, b) => a + b; // "Adds" two numbers.\n'.repeat(19);

const messages = Array.from({ length: Math.ceil(promptBytes / MESSAGE.length) }, (_, index) => ({
  role: index % 2 ? 'assistant' : 'user',
  content: MESSAGE,
}));
const body = JSON.stringify({ model: 'bench', seed: replyMb, stream: true, messages });
const headers = { authorization: `Bearer ${process.env.OPENAI_API_KEY}`, 'content-type': 'application/json' };

async function call() {
  const startMs = performance.now();
  const sent = request(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: 'POST', headers });
  const [response] = await once(sent.end(body), 'response');
  let [firstMs, bytes, tail] = [undefined, 0, ''];
  for await (const chunk of response) {
    firstMs ??= performance.now() - startMs;
    bytes += chunk.length;
    tail = (tail + chunk.subarray(-500)).slice(-500);
  }
  if (!tail.includes('[DONE]') || bytes < replyMb * 2 ** 20) throw new Error(`A reply ended in: ${tail}`);
  return Number(firstMs.toFixed(3));
}

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  if (method === 'initialize') send({ id, result: { protocolVersion: 1 } });
  if (method === 'session/new') send({ id, result: { sessionId: 'probe' } });
  if (method !== 'session/prompt') continue;
  const times = [];
  while (times.length < calls) {
    if (pauseMs) await sleep(pauseMs);
    times.push(await call());
  }
  const update = {
    sessionUpdate: 'agent_message_chunk',
    content: { type: 'text', text: JSON.stringify(times) },
  };
  send({ method: 'session/update', params: { sessionId: 'probe', update } });
  send({ id, result: { stopReason: 'end_turn' } });
}
