import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { chunks, delta, httpError, startFakeModel, type Asked, type Reply } from '@convoke/testing';
import { jobIn, type Ledgers } from './history';
import { playOf, requestFor } from './workload';

/** Each failure in a row doubles the wait before the next try, and a trial has a time limit. */
const MAX_FAILURES_OF_A_STEP = 2;
const OUTPUT_TOKENS = 20;

const FAILURES = {
  429: httpError(429, { message: 'Slow down' }, { 'retry-after': '1' }),
  500: httpError(500, { message: 'The server had an error' }),
  cut: {
    raw(response) {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      const start = delta({ role: 'assistant', content: 'Half a re' });
      response.write(`data: ${JSON.stringify(start)}\n\n`, () => response.destroy());
    },
  },
} satisfies Record<string, Reply>;
export type ModelFailure = keyof typeof FAILURES;

/** A call that has arrived and is not yet answered. `replica` is the process that made it. */
export type ModelCall = Ledgers['modelCalls'][number] & { replica: string };

/** A chat's earlier jobs are in its history, so steps are counted from the latest request. */
function placeOf({ agent, body: { messages }, task }: Asked) {
  const isRequest = (text: string) => text.startsWith(requestFor(jobIn(text)));
  const start = messages.findLastIndex(({ role, content }) => role === 'user' && isRequest(content ?? ''));
  const step = messages.slice(Math.max(start, 0)).filter(({ role }) => role === 'assistant').length;
  return { agent, step, job: jobIn(messages[start]?.content ?? task) };
}

export type LedgerModel = Awaited<ReturnType<typeof startLedgerModel>>;

/** The strict fake model, playing the workload and writing down every call. */
export async function startLedgerModel(ledger: Ledgers['modelCalls'], latencyMs: () => number) {
  const calls = new EventEmitter<{ call: [ModelCall] }>();
  const planned: { failure: ModelFailure; done: () => void }[] = [];
  const failed: string[] = [];

  async function answer(asked: Asked): Promise<Reply> {
    const { job, agent, step } = placeOf(asked);
    const line = { id: `(reply ${ledger.length})`, job, agent, step, tokens: 0 };
    ledger.push(line);
    calls.emit('call', {
      ...line,
      replica: /key-of-(.*)/.exec(asked.headers.authorization ?? '')?.[1] ?? '',
    });
    const play = playOf(job, agent, step);
    if (!play)
      return httpError(400, { message: `There is no step ${step} for ${agent}, after: ${asked.news}` });

    const prompt_tokens = Math.ceil(asked.all.length / 4);
    const place = `${job} ${agent} ${step}`;
    const plan = failed.filter((each) => each === place).length < MAX_FAILURES_OF_A_STEP && planned.shift();
    if (plan) {
      failed.push(place);
      plan.done();
      if (plan.failure === 'cut') line.tokens = prompt_tokens;
      return FAILURES[plan.failure];
    }
    line.tokens = prompt_tokens + OUTPUT_TOKENS;
    await sleep(latencyMs(), undefined, { ref: false });
    return chunks(
      delta({ role: 'assistant', content: `${play.text} ${line.id}` }),
      ...play.calls.map((each, index) =>
        delta({ tool_calls: [{ index, id: `call_${index}`, type: 'function', function: each }] }),
      ),
      delta({}, play.calls.length > 0 ? 'tool_calls' : 'stop'),
      { choices: [], usage: { prompt_tokens, completion_tokens: OUTPUT_TOKENS } },
    );
  }

  const server = await startFakeModel({ manager: answer, lead: answer, writer: answer, clerk: answer });
  return {
    url: server.url,
    stop: server.stop,
    /** Resolves at the next such call, while its caller holds a lease and waits for the reply. */
    next: (wanted: (call: ModelCall) => boolean) =>
      new Promise<ModelCall>((resolve) =>
        calls.on('call', function look(call) {
          if (wanted(call)) resolve((calls.off('call', look), call));
        }),
      ),
    /** Resolves once a call has failed in this way. */
    fail: (failure: ModelFailure) => new Promise<void>((done) => planned.push({ failure, done })),
  };
}
