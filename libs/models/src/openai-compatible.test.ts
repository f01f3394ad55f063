import { call, chunks, delta, httpError } from '@convoke/testing';
import { describe, expect, it } from '@jest/globals';
import { answered, useServer } from './asking.suite';

const { ask, replyTo, failureOf, server } = useServer();

const calling = (...pieces: object[]) =>
  chunks(...pieces.map((piece) => delta({ tool_calls: [piece] })), delta({}, 'stop'));
const read = (args: string) => ({ function: { name: 'read_file', arguments: args } });
const more = (args: string) => ({ function: { arguments: args } });

describe('a reply', () => {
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
    const [, own, ...foreign] = server().requests.map((asked) => asked.body.messages[2]);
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
    expect(server().requests[1]?.body.max_completion_tokens).toBe(100);
  });
});

it('a stream that finishes with "error" is a failure, transient and billed', async () => {
  expect(await failureOf(chunks(delta({ content: 'Half' }, 'error')))).toMatchObject({
    kind: 'transient',
    billed: true,
  });
});
