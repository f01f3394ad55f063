import { providerSchema, type Message } from '@convoke/contracts';
import { freePort } from '@convoke/host';
import { Secrets } from '@convoke/platform';
import { call, chunks, delta, hang, httpError, startFakeModel } from '@convoke/testing';
import type { FakeModel, Play, Reply } from '@convoke/testing';
import { afterAll, afterEach, beforeAll, describe, expect, it } from '@jest/globals';
import { callModel } from './call';
import { retryDelayMs } from './failures';
import { resolveModel } from './spec';

const KEY = 'sk-test-0123456789abcdef';
const TASK: Message = { role: 'user', text: 'Write it.' };

interface Setup {
  provider?: string;
  settings?: object;
  messages?: Message[];
  key?: string;
  signal?: AbortSignal;
}

let server: FakeModel;
let next: Play;

beforeAll(async () => {
  const coder = (asked: FakeModel['requests'][number]) => (typeof next === 'function' ? next(asked) : next);
  server = await startFakeModel({ coder }, { key: KEY, contextWindow: 2000 });
});
afterEach(() => {
  server.requests.length = 0;
  expect(server.refusals.splice(0)).toEqual([]);
});
afterAll(() => server.stop());

async function ask(play: Play, setup: Setup = {}) {
  const { provider = 'vllm', settings = {}, messages = [TASK], key = KEY } = setup;
  next = play;
  const name = provider.toUpperCase();
  const env = { [`${name}_BASE_URL`]: server.url, [`${name}_API_KEY`]: key };
  return callModel(
    await resolveModel(`${provider}/m`, { [provider]: providerSchema.parse(settings) }, env),
    {
      system: 'You are "coder".',
      messages,
      tools: [{ name: 'read_file', description: 'Reads.', parameters: { type: 'object' } }],
      maxOutputTokens: 100,
      cacheKey: 'actor',
      openCalls: [],
      agent: 'coder',
      step: messages.filter(({ role }) => role === 'assistant').length,
      members: [],
    },
    { signal: setup.signal ?? new AbortController().signal, secrets: new Secrets('a long secret key', env) },
  );
}

async function replyTo(play: Play, setup?: Setup) {
  const outcome = await ask(play, setup);
  if (!outcome.ok) throw new Error(outcome.failure.reason);
  return outcome;
}

async function failureOf(play: Play, setup?: Setup) {
  const outcome = await ask(play, setup);
  if (outcome.ok) throw new Error(`The call succeeded with "${outcome.message.text}"`);
  return outcome.failure;
}

const answered = (message: Message & { role: 'assistant' }): Message[] => [
  TASK,
  message,
  ...message.calls.map(({ id }) => ({ role: 'tool' as const, call_id: id, text: 'done' })),
];
const calling = (...pieces: object[]) =>
  chunks(...pieces.map((piece) => delta({ tool_calls: [piece] })), delta({}, 'stop'));
const read = (args: string) => ({ function: { name: 'read_file', arguments: args } });
const more = (args: string) => ({ function: { arguments: args } });
const body = (status: number, type: string, text: string): Reply => ({
  raw: (response) => response.writeHead(status, { 'content-type': type }).end(text),
});
const begun = (then: 'drop' | 'stall'): Reply => ({
  raw(response) {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write(`data: ${JSON.stringify(delta({ content: 'Half' }))}\n\n`, () => {
      if (then === 'drop') response.socket?.end();
    });
  },
});

describe('a reply', () => {
  it('is put together from its pieces', async () => {
    const calls = [call('read_file', { path: 'a' }), call('read_file', { path: 'b' })];
    expect(await replyTo({ text: 'Reading both.', calls })).toMatchObject({
      finish: 'stop',
      message: { text: 'Reading both.', calls },
    });
  });

  const [A, B] = ['{"path":"a"}', '{"path":"b"}'];
  it.each([
    ['no index', [{ id: 'x', ...read('{"path"') }, more(':"a"}'), { id: 'y', ...read(B) }]],
    [
      'no id',
      [
        { index: 0, ...read('{"path"') },
        { index: 1, ...read(B) },
        { index: 0, ...more(':"a"}') },
      ],
    ],
    ['neither index nor id', [read('{"path"'), more(':"a"}'), read(B)]],
    [
      'one index for all',
      [
        { index: 0, id: 'x', ...read(A) },
        { index: 0, id: 'y', ...read(B) },
      ],
    ],
    [
      'one index and no id',
      [
        { index: 0, ...read(A) },
        { index: 0, ...read(B) },
      ],
    ],
    [
      'one id for all',
      [
        { index: 0, id: 'x', ...read(A) },
        { index: 1, id: 'x', ...read(B) },
      ],
    ],
    [
      'one id and no index',
      [
        { id: 'x', ...read(A) },
        { id: 'x', ...read(B) },
      ],
    ],
    [
      'id and name in every piece',
      [
        { index: 0, id: 'x', ...read('{"path"') },
        { index: 0, id: 'x', ...read(':"a"}') },
        { index: 1, id: 'y', ...read(B) },
      ],
    ],
  ])('keeps its calls apart when they come with %s', async (_, pieces) => {
    const { message } = await replyTo(calling(...pieces));
    expect(message.calls).toMatchObject([call('read_file', A), call('read_file', B)]);
    // The server refuses a history whose ids are missing or repeated.
    expect(await ask('Done.', { messages: answered(message) })).toMatchObject({ ok: true });
  });

  it('stays one call when a piece that repeats its id and name ends an inner object', async () => {
    const pieces = ['{"range":{"from":1}', '}', ''].map((args) => ({ index: 0, id: 'x', ...read(args) }));
    expect((await replyTo(calling(...pieces))).message.calls).toMatchObject([
      call('read_file', { range: { from: 1 } }),
    ]);
  });

  it('gets a new id for a call whose id an earlier reply used', async () => {
    const play = calling({ index: 0, id: 'call_0', ...read('{}') });
    const first = await replyTo(play);
    const second = await replyTo(play, { messages: answered(first.message) });
    expect(second.message.calls[0]?.id).not.toBe(first.message.calls[0]?.id);
  });

  it('can be sent back though the model wrote a bad name and broken arguments', async () => {
    const { message } = await replyTo(call('tools.read file', '{"path": '));
    expect(message.calls[0]?.arguments).toBe('{"path": ');
    expect(await ask('Done.', { messages: answered(message) })).toMatchObject({ ok: true });
  });

  it('has its extra fields echoed to its own provider and to no other', async () => {
    const extra_content = { google: { thought_signature: 'signed' } };
    const { message } = await replyTo(
      chunks(
        delta({ reasoning_content: 'First ' }),
        delta({ reasoning_content: 'think.' }),
        delta({ tool_calls: [{ id: 'x', ...read('{}'), extra_content }] }, 'stop'),
      ),
      { provider: 'gemini' },
    );
    for (const provider of ['gemini', 'openai', 'deepseek'])
      await replyTo('Done.', { provider, messages: answered(message) });
    const [, own, ...foreign] = server.requests.map((asked) => asked.body.messages[2]);
    expect(own).toMatchObject({ reasoning_content: 'First think.', tool_calls: [{ extra_content }] });
    expect(foreign).toHaveLength(2);
    expect(JSON.stringify(foreign)).not.toMatch(/think|signed/);
  });

  it.each([{ prompt_tokens_details: { cached_tokens: 60 } }, { prompt_cache_hit_tokens: 60 }])(
    'counts cached tokens apart: %j',
    async (cached) => {
      const usage = { prompt_tokens: 100, completion_tokens: 7, ...cached };
      expect((await replyTo(chunks(delta({ content: 'Hi' }, 'stop'), { choices: [], usage }))).usage).toEqual(
        {
          input_tokens: 100,
          cached_tokens: 60,
          output_tokens: 7,
        },
      );
    },
  );

  it('is never free because the server reported no usage', async () => {
    const { usage } = await replyTo(chunks(delta({ content: 'Hi' }, 'stop')));
    expect(Math.min(usage.input_tokens, usage.output_tokens)).toBeGreaterThan(0);
  });

  it('is asked for again with the field that a refusal names', async () => {
    const { message } = await replyTo((asked) =>
      asked.body.max_tokens ? httpError(400, { message: "Use 'max_completion_tokens' instead." }) : 'Done.',
    );
    expect(message.text).toBe('Done.');
    expect(server.requests[1]?.body.max_completion_tokens).toBe(100);
  });
});

describe('a failure', () => {
  const busy = (headers: Record<string, string>) => httpError(429, { message: 'Slow down' }, headers);

  it.each<[Record<string, string>, number]>([
    [{ 'retry-after': '90' }, 90_000],
    [{ 'retry-after': '2', 'retry-after-ms': '1500' }, 1500],
  ])('carries the wait of %j, and is not tried again behind the caller', async (headers, ms) => {
    const failure = await failureOf(busy(headers));
    expect(failure).toMatchObject({ kind: 'transient', billed: false });
    expect(retryDelayMs(failure, 1)).toBe(ms);
    expect(retryDelayMs(failure, 12)).toBeNull();
    expect(server.requests).toHaveLength(1);
  });

  it('reads a Retry-After that is a date', async () => {
    const at = new Date(Date.now() + 600_000).toUTCString();
    expect((await failureOf(busy({ 'retry-after': at }))).retryAfterMs).toBeGreaterThan(300_000);
  });

  it.each([408, 409, 429, 500, 503])('is transient for status %d', async (status) => {
    expect((await failureOf(httpError(status, { message: 'Busy' }))).kind).toBe('transient');
  });

  it.each([
    ['Add credit', httpError(429, { code: 'insufficient_quota', message: 'No quota' })],
    ['Add credit', httpError(402, { message: 'No balance' })],
    ['Add credit', body(200, 'application/json', '{"error":{"code":402,"message":"No credit"}}')],
    ['Check VLLM_API_KEY', httpError(403, { message: 'Forbidden' })],
    ["Check the model's name", httpError(404, { message: 'No such model' })],
    ['Bad field', body(400, 'application/json', '[{"error":{"message":"Bad field"}}]')],
    ['a wait of 60 minutes', busy({ 'retry-after': '3600' })],
  ])('is permanent when trying again cannot help, and says "%s" (%#)', async (words, reply) => {
    expect(await failureOf(reply)).toMatchObject({
      kind: 'permanent',
      reason: expect.stringContaining(words),
    });
  });

  it('is an overflow, with the limit, when the prompt is too long', async () => {
    const messages: Message[] = [{ role: 'user', text: 'word '.repeat(5000) }];
    expect(await failureOf('Never sent', { messages })).toMatchObject({
      kind: 'overflow',
      contextWindow: 2000,
    });
  });

  it.each([
    ['prompt is too long: 210000 tokens > 200000 maximum', 200_000],
    ['The input token count (40000) exceeds the maximum number of tokens allowed (32768).', 32_768],
    ['request (5000 tokens) exceeds the available context size (4096 tokens)', 4096],
  ])('is an overflow when the server says "%s"', async (message, contextWindow) => {
    expect(await failureOf(httpError(400, { message }))).toMatchObject({ kind: 'overflow', contextWindow });
  });

  it.each([
    ['ends with no finish reason', chunks(delta({ tool_calls: [{ id: 'x', ...read('{}') }] }))],
    ['loses its connection', begun('drop')],
    [
      'turns into an error',
      chunks(delta({ content: 'Half' }), { error: { code: 502, message: 'Upstream' } }),
    ],
    ['finishes with "error"', chunks(delta({ content: 'Half' }, 'error'))],
  ])('is transient and billed when the stream %s', async (_, reply) => {
    expect(await failureOf(reply)).toMatchObject({ kind: 'transient', billed: true });
  });

  it.each([
    ['before its headers', hang],
    ['in mid-stream', begun('stall')],
  ])('names the timeout when the server falls silent %s', async (_, reply) => {
    expect(await failureOf(reply, { settings: { timeout: '200ms' } })).toMatchObject({
      kind: 'transient',
      reason: expect.stringContaining('was silent for 200ms'),
    });
  });

  it('is an abort when the caller stops the call', async () => {
    const stop = new AbortController();
    const play = () => {
      stop.abort();
      return hang;
    };
    expect((await failureOf(play, { signal: stop.signal })).kind).toBe('aborted');
  });

  it('names the address that cannot be reached', async () => {
    const origin = `http://127.0.0.1:${await freePort()}`;
    expect(await failureOf('Never sent', { settings: { base_url: `${origin}/v1` } })).toMatchObject({
      kind: 'transient',
      billed: false,
      reason: expect.stringContaining(`Cannot reach vllm/m at ${origin}`),
    });
  });

  it('names the missing variable and sends nothing', async () => {
    expect(await failureOf('Never sent', { settings: { api_key_env: 'TEAM_KEY' } })).toMatchObject({
      kind: 'permanent',
      reason: expect.stringContaining('TEAM_KEY is not set'),
    });
    expect(server.requests).toEqual([]);
  });

  it.each(['sk-0123456789\nabcdef', 'sk-0123456789…'])(
    'is permanent, and names the variable, when the key was pasted as %j',
    async (key) => {
      const failure = await failureOf('Never sent', { key });
      expect(failure).toMatchObject({ kind: 'permanent', reason: expect.stringContaining('VLLM_API_KEY') });
      expect(failure.reason).not.toContain('0123456789');
    },
  );

  it.each<[string, Reply, Setup]>([
    ['a refusal of the key', 'Never sent', { key: `${KEY}-old` }],
    ['an error page', body(502, 'text/html', `<p>Bearer ${KEY}</p>`), {}],
    ['an error chunk', chunks({ error: { message: `Bad ${KEY}` } }), {}],
    ['a message that is cut in the key', httpError(400, { message: `${'x'.repeat(488)}${KEY}` }), {}],
  ])('never shows the key that %s quotes', async (_, reply, setup) => {
    const { reason } = await failureOf(reply, setup);
    expect(reason).toContain('[redacted]');
    expect(reason).not.toContain('sk-test');
  });
});
