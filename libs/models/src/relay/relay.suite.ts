import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import Anthropic from '@anthropic-ai/sdk';
import { providerSchema } from '@convoke/contracts';
import { Secrets } from '@convoke/platform';
import { startFakeModel, until, type Asked, type Call, type FakeModel, type Play } from '@convoke/testing';
import { afterAll, afterEach, beforeAll, expect } from '@jest/globals';
import OpenAI from 'openai';
import { CONTEXT_WINDOW, KEY } from '../asking.suite';
import type { ModelOutcome } from '../request';
import { resolveModel } from '../spec';
import type { Body } from '../wire';
import type { WireApi } from './apis';
import { refuseCall } from './errors';
import { readWireRequest, type WireRequest } from './read-request';
import { relayCall, type RelayOptions } from './relay';

export const APIS: WireApi[] = ['openai-compatible', 'openai-responses', 'anthropic'];
export const TOKEN = 'the-token-of-one-task';
/** With this the test's proxy answers a failure that left the response untouched. */
export const UNTOUCHED = 418;

const SYSTEM = 'You are "coder".';
const TOOL = { name: 'read_file', description: 'Reads.' };
const SCHEMA = { type: 'object', properties: {} };

export const PATHS: Record<WireApi, string> = {
  'openai-compatible': '/v1/chat/completions',
  'openai-responses': '/v1/responses',
  anthropic: '/v1/messages',
};

/** An ordinary request of a coding agent. `more` is further content of its one message. */
export function requestIn(api: WireApi, text = 'Write it.', ...more: Body[]): Body & { tools: Body[] } {
  const user = (type: string) => ({ role: 'user', content: [{ type, text }, ...more] });
  const model = 'the-dearest-model';
  if (api === 'openai-compatible') {
    const tools = [{ type: 'function', function: { ...TOOL, parameters: SCHEMA } }];
    return { model, messages: [{ role: 'system', content: SYSTEM }, user('text')], tools };
  }
  if (api === 'openai-responses') {
    const tools = [{ type: 'function', ...TOOL, parameters: SCHEMA, strict: false }];
    return { model, instructions: SYSTEM, input: [user('input_text')], tools };
  }
  const tools = [{ ...TOOL, input_schema: SCHEMA }];
  return {
    model,
    max_tokens: 8000,
    system: [{ type: 'text', text: SYSTEM }],
    messages: [user('text')],
    tools,
  };
}

export const clientsOf = (url: string) => ({
  openai: new OpenAI({ baseURL: `${url}/v1`, apiKey: TOKEN, maxRetries: 0 }),
  anthropic: new Anthropic({ baseURL: url, apiKey: TOKEN, authToken: null, maxRetries: 0 }),
});

/** What the API's official client makes of a reply. */
async function heardBy(url: string, api: WireApi, sent: Body, streams: boolean) {
  const { openai, anthropic } = clientsOf(url);
  const body = sent as never;
  const heard = (text: string, calls: Call[]) => ({
    text,
    calls: calls.map(({ name, arguments: args }) => ({ name, arguments: args })),
  });
  if (api === 'openai-compatible') {
    const { completions } = openai.chat;
    const reply = await (streams ? completions.stream(body).finalChatCompletion() : completions.create(body));
    const { content, tool_calls: calls = [] } = reply.choices[0]?.message ?? {};
    return heard(
      content ?? '',
      calls.flatMap((call) => (call.type === 'function' ? [call.function] : [])),
    );
  }
  if (api === 'openai-responses') {
    const { responses } = openai;
    const { output } = await (streams ? responses.stream(body).finalResponse() : responses.create(body));
    const parts = output.flatMap((item) => (item.type === 'message' ? item.content : []));
    const text = parts.map((part) => ('text' in part ? part.text : '')).join('');
    return heard(
      text,
      output.flatMap((item) => (item.type === 'function_call' ? [item] : [])),
    );
  }
  const { messages } = anthropic;
  const { content } = await (streams ? messages.stream(body).finalMessage() : messages.create(body));
  return heard(
    content.map((block) => (block.type === 'text' ? block.text : '')).join(''),
    content.flatMap((block) =>
      block.type === 'tool_use' ? [{ name: block.name, arguments: JSON.stringify(block.input) }] : [],
    ),
  );
}

interface Terms extends Partial<RelayOptions> {
  /** Over the provider's settings. */
  provider?: object;
}

/** Gives the enclosing suite a proxy in front of a strict server, and fails any test whose call that server refuses. */
export function useProxy(api: WireApi) {
  let model: FakeModel;
  let url = '';
  let play: Play = 'Done.';
  let terms: Terms = {};
  const calls: { request: WireRequest; response: ServerResponse; outcome?: ModelOutcome }[] = [];
  const env = { PROVIDER_API_KEY: KEY };

  const proxy = createServer((incoming, response) => {
    void (async () => {
      const { provider, ...options } = terms;
      const settings = { kind: api, base_url: model.url, api_key_env: 'PROVIDER_API_KEY', ...provider };
      const priced = providerSchema.parse({ price: { input: 1, output: 1 }, ...settings });
      const spec = await resolveModel('own/small', { own: priced }, env);
      const request = await readWireRequest(incoming, response, spec);
      if (!request) return;
      const call: (typeof calls)[number] = { request, response };
      calls.push(call);
      const outcome = await relayCall(spec, request, response, {
        signal: new AbortController().signal,
        secrets: new Secrets('a long secret key', env),
        maxOutputTokens: 4000,
        agent: 'coder',
        step: 0,
        ...options,
      });
      call.outcome = outcome;
      if (!outcome.ok && !response.headersSent)
        refuseCall(response, request.api, UNTOUCHED, outcome.failure.reason);
    })();
  });
  beforeAll(async () => {
    const coder = (asked: Asked) => (typeof play === 'function' ? play(asked) : play);
    model = await startFakeModel({ coder }, { key: KEY, contextWindow: CONTEXT_WINDOW });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  });
  afterEach(() => {
    [play, terms, model.requests.length, calls.length] = ['Done.', {}, 0, 0];
    expect(model.refusals.splice(0)).toEqual([]);
  });
  afterAll(async () => {
    proxy.closeAllConnections();
    await Promise.all([once(proxy.close(), 'close'), model.stop()]);
  });

  return {
    url: () => url,
    calls,
    /** Sets the model's next replies, and the terms of the next calls. */
    given: (next: Play, nextTerms: Terms = {}) => void ([play, terms] = [next, nextTerms]),
    ask: (body: Body = requestIn(api), { streams = true } = {}) => heardBy(url, api, body, streams),
    post: (body: Body | string, init: RequestInit = {}, path = PATHS[api]) =>
      fetch(url + path, {
        method: 'POST',
        body: typeof body === 'string' ? body : JSON.stringify({ stream: true, ...body }),
        ...init,
      }),
    asked: () => model.requests,
    lastAsked: () => model.requests.at(-1) as Asked,
    outcome: () => until('the call is over', () => calls.at(-1)?.outcome),
  };
}
