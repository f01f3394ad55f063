import Anthropic from '@anthropic-ai/sdk';
import type { Message } from '@convoke/contracts';
import { call, chunks, startFakeModel, type Reply } from '@convoke/testing';
import { describe, expect, it } from '@jest/globals';
import OpenAI from 'openai';
import { answered, TASK, useServer, type Setup } from '../asking.suite';

const READ = call('read_file', { path: 'a' });
const thinking = (thought: string) => ({ thought, text: 'Reading.', calls: [READ] });

function useApi(kind: string) {
  const api = useServer({ settings: { kind } });
  /** The history after one more step. */
  const step = async (reply: Reply, messages: Message[] = [TASK], setup: Setup = {}) =>
    answered((await api.replyTo(reply, { ...setup, messages })).message, messages);
  return { ...api, step };
}

describe.each(['openai-responses', 'anthropic'])('%s', (kind) => {
  const { step, replyTo, server, lastAsked } = useApi(kind);

  it('goes on without reasoning that the server refuses, and never offers it again', async () => {
    const before = await step(thinking('Old.'));
    server().changeAccount();
    await step('Done.', await step(thinking('New.'), before));
    expect(server().refusals.splice(0)).toHaveLength(1);
    expect(lastAsked().thoughts).toEqual(['New.']);
  });

  it("keeps one model's reasoning from another of the same provider", async () => {
    await step('Done.', await step(thinking('Mine.')), { model: 'other' });
    expect(lastAsked().thoughts).toEqual([]);
  });

  it('shows the fields of every branch of a tool whose schema is a choice', async () => {
    const [id, path] = [{ type: 'integer' }, { type: 'string' }];
    const parameters = { oneOf: [{ properties: { id } }, { properties: { path } }] };
    await replyTo('Done.', { tools: [{ name: 'open', description: 'Opens.', parameters }] });
    expect(lastAsked().body.tools?.[0]?.function.parameters).toEqual({
      type: 'object',
      properties: { id, path },
    });
  });
});

describe('the Responses API', () => {
  const { step, replyTo, failureOf, server, lastAsked } = useApi('openai-responses');
  const failing = (error: object) =>
    chunks({ type: 'response.created', response: {} }, { type: 'error', error });

  it.each([
    ['gpt-4.1', 0],
    ['plain', 1],
  ])('answers for %s, which cannot reason, after %d refusals', async (model, refusals) => {
    await replyTo('Done.', { model });
    expect(server().refusals.splice(0)).toHaveLength(refusals);
  });

  it('is never sent reasoning that came without its content', async () => {
    await step('Done.', await step(thinking('Lost.'), [TASK], { model: 'gpt-4.1' }), { model: 'gpt-4.1' });
    expect(JSON.stringify(lastAsked().sent)).not.toContain('rs_');
  });

  it('is asked again when it refuses reasoning inside its stream', async () => {
    const refusal = failing({ message: 'The encrypted content for item rs_1 could not be verified.' });
    const messages = await step(thinking('Old.'));
    expect(
      await replyTo(({ thoughts }) => (thoughts.length > 0 ? refusal : 'Done.'), { messages }),
    ).toMatchObject({
      message: { text: 'Done.' },
    });
  });

  it.each([
    ['context_length_exceeded', 'overflow'],
    ['insufficient_quota', 'account'],
    ['invalid_prompt', 'permanent'],
    ['server_error', 'transient'],
  ])('does not charge for %s, which it reports inside its stream', async (code, kind) => {
    expect(await failureOf(failing({ code, message: 'No.' }))).toMatchObject({ kind, billed: false });
  });
});

describe("Anthropic's API", () => {
  const { step, replyTo, server, lastAsked } = useApi('anthropic');
  const budgeted = { settings: { options: { thinking: { type: 'enabled', budget_tokens: 4000 } } } };

  it('is sent no thinking from before a compaction, and all from after it', async () => {
    const [, ...steps] = await step(thinking('Old.'));
    const compacted: Message[] = [{ role: 'user', text: 'A summary.' }, ...steps];
    await step('Done.', await step(thinking('New.'), compacted));
    expect(server().requests.map(({ thoughts }) => thoughts)).toEqual([[], [], ['New.']]);
  });

  it("reads all of the last call's prompt from the cache, even after thirty tool calls at once", async () => {
    const task: Message[] = [{ role: 'user', text: 'Read them all. '.repeat(400) }];
    const messages = await step(
      Array.from({ length: 30 }, () => READ),
      task,
    );
    const { usage } = await replyTo('Done.', { messages });
    expect(usage.cached_tokens).toBe(server().requests[0]?.bill?.input);
    expect(usage.cached_tokens + (usage.cache_write_tokens ?? 0)).toBe(usage.input_tokens);
  });

  it('shares the system prompt and the tools between tasks', async () => {
    const system = `You are "coder". ${'Be brief. '.repeat(500)}`;
    await replyTo('Done.', { system });
    const { usage } = await replyTo('Done.', { system, messages: [{ role: 'user', text: 'Another.' }] });
    expect(usage.cached_tokens).toBeGreaterThan(0.9 * usage.input_tokens);
  });

  it.each([
    [8000, 4000],
    [3000, 1500],
    [1000, undefined],
  ])('fits a thinking budget under an output cap of %d', async (maxOutputTokens, budget_tokens) => {
    await replyTo('Done.', { ...budgeted, maxOutputTokens });
    expect(lastAsked().sent.thinking).toEqual(budget_tokens && { type: 'enabled', budget_tokens });
  });

  it('is not asked to think on a budget in the middle of calls that began without', async () => {
    await step('Done.', await step(READ), { ...budgeted, maxOutputTokens: 8000 });
    expect(lastAsked().sent.thinking).toBeUndefined();
  });
});

it("the fake's streams are read by the vendors' own clients", async () => {
  const server = await startFakeModel({ coder: [thinking('Hmm.')] }, { key: 'key' });
  const system = 'You are "coder".';
  try {
    const message = await new Anthropic({
      baseURL: new URL(server.url).origin,
      apiKey: 'key',
      authToken: null,
    }).messages
      .stream({
        model: 'm',
        max_tokens: 100,
        system: [{ type: 'text', text: system }],
        messages: [{ role: 'user', content: [{ type: 'text', text: 'Go.' }] }],
      })
      .finalMessage();
    expect(message.content).toMatchObject([
      { thinking: 'Hmm.' },
      { text: 'Reading.' },
      { input: { path: 'a' } },
    ]);

    const response = await new OpenAI({ baseURL: server.url, apiKey: 'key' }).responses
      .stream({
        model: 'm',
        max_output_tokens: 100,
        store: false,
        tools: [],
        instructions: system,
        input: [{ role: 'user', content: [{ type: 'input_text', text: 'Go.' }] }],
      })
      .finalResponse();
    expect(response.output).toMatchObject([{ type: 'reasoning' }, { content: [{ text: 'Reading.' }] }, READ]);
  } finally {
    await server.stop();
  }
});
