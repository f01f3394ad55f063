import { describe, expect, it } from '@jest/globals';
import type { Body } from '../wire';
import type { WireApi } from './apis';
import { APIS, requestIn, useProxy } from './relay.suite';

const ADDRESS = 'https://files.example/a.png';
const PIXELS = 'AAAA'.repeat(1000);

interface Attempts {
  /** Fields that would raise the price or have the provider act. */
  fields: Body;
  hostedTools: Body[];
  /** Content that the provider would have to fetch or look up. */
  references: Body[];
  image: (data: string) => Body;
}

const ATTEMPTS: Record<WireApi, Attempts> = {
  'openai-compatible': {
    fields: {
      n: 8,
      service_tier: 'priority',
      store: true,
      models: ['another'],
      plugins: [{ id: 'web' }],
      web_search_options: {},
      prediction: { type: 'content', content: 'x' },
      tool_choice: { type: 'web_search' },
    },
    hostedTools: [{ type: 'web_search' }, { type: 'openrouter:web_fetch' }],
    references: [
      { type: 'image_url', image_url: { url: ADDRESS } },
      { type: 'image_url', image_url: ADDRESS },
      { type: 'text', text: 'Look.', video_url: { url: ADDRESS } },
      { type: 'file', file: { file_id: 'file-1' } },
      { type: 'file', file: { file_data: ADDRESS } },
      { type: 'input_audio', input_audio: { data: PIXELS } },
    ],
    image: (data) => ({ type: 'image_url', image_url: { url: `data:image/png;base64,${data}` } }),
  },
  'openai-responses': {
    fields: {
      background: true,
      service_tier: 'priority',
      store: true,
      include: ['file_search_call.results'],
      context_management: [{ type: 'compaction' }],
      tool_choice: { type: 'web_search' },
    },
    hostedTools: [
      { type: 'web_search' },
      { type: 'mcp', server_url: ADDRESS },
      { type: 'code_interpreter' },
      { type: 'image_generation' },
      { type: 'shell', environment: { type: 'container_auto' } },
      { type: 'tool_search' },
    ],
    references: [
      { type: 'input_image', image_url: ADDRESS },
      { type: 'input_image', file_id: 'file-1' },
      { type: 'input_file', file_url: ADDRESS },
    ],
    image: (data) => ({ type: 'input_image', detail: 'auto', image_url: `data:image/png;base64,${data}` }),
  },
  anthropic: {
    fields: {
      speed: 'fast',
      service_tier: 'auto',
      inference_geo: 'us',
      container: 'container-1',
      mcp_servers: [{ type: 'url', url: ADDRESS }],
      fallbacks: [{ model: 'another' }],
      context_management: { edits: [{ type: 'compact_20260112' }] },
      tool_choice: { type: 'tool', name: 'web_search' },
    },
    hostedTools: [
      { type: 'web_search_20250305', name: 'web_search' },
      { type: 'code_execution_20250825', name: 'code_execution' },
      { type: 'advisor_20260301', name: 'advisor', model: 'another' },
    ],
    references: [
      { type: 'image', source: { type: 'url', url: ADDRESS } },
      { type: 'document', source: { type: 'file', file_id: 'file-1' } },
      {
        type: 'document',
        source: { type: 'content', content: [{ type: 'image', source: { type: 'url' } }] },
      },
      { type: 'tool_result', content: [{ type: 'image', source: { type: 'url', url: ADDRESS } }] },
      { type: 'container_upload', file_id: 'file-1' },
    ],
    image: (data) => ({ type: 'image', source: { type: 'base64', media_type: 'image/png', data } }),
  },
};

const refusalOf = async (answer: Promise<Response>) => {
  const response = await answer;
  return `${response.status} ${((await response.json()) as { error: { message: string } }).error.message}`;
};

describe.each(APIS)('a request in %s', (api) => {
  const { ask, post, asked, lastAsked, calls } = useProxy(api);
  const { fields, hostedTools, references, image } = ATTEMPTS[api];

  it('reaches the provider without its hosted tools, and without what would change its price', async () => {
    const plain = requestIn(api);
    await ask(plain);
    await (await post({ ...plain, ...fields, tools: [...hostedTools, ...plain.tools] })).text();
    expect(asked()).toHaveLength(2);
    expect(lastAsked().sent).toEqual(asked()[0]?.sent);
  });

  it.each(references)('is refused if it holds %j', async (content) => {
    expect(await refusalOf(post(requestIn(api, 'Look.', content)))).toMatch(/^400 The request holds /);
    expect(calls).toEqual([]);
  });

  it('may hold an image, whose estimate does not grow with its bytes', async () => {
    await ask(requestIn(api, 'Look.', image(PIXELS)));
    expect(lastAsked().task + lastAsked().news).toContain('<image/png>');
    await (await post(requestIn(api, 'Look.', image(PIXELS.repeat(500))))).text();
    expect(calls.map(({ request }) => Math.round(request.inputTokens / 1000))).toEqual([3, 3]);
  });

  it.each<[string, Body | string, RegExp]>([
    ['is no JSON', '{"model":', /^400 .*JSON object/],
    ['is a list', '[]', /^400 .*JSON object/],
    ['has no conversation', {}, /^400 The request has no list/],
    ['has a negative cap', { ...requestIn(api), max_tokens: -1 }, /^400 The limit of output tokens/],
    ['is nested without end', `{"text":${'['.repeat(50_000)}${']'.repeat(50_000)}}`, /^400 .*nested/],
  ])('is refused if it %s', async (_, body, refusal) => {
    expect(await refusalOf(post(body))).toMatch(refusal);
  });
});

describe('a request to the Responses API', () => {
  const { given, ask, post, asked, lastAsked, calls } = useProxy('openai-responses');
  const plain = requestIn('openai-responses');
  const after = (...items: Body[]) => ({ ...plain, input: [...(plain.input as Body[]), ...items] });

  it.each<Body>([
    { previous_response_id: 'resp_1' },
    { conversation: 'conv_1' },
    { prompt: { id: 'pmpt_1' } },
    { input: [{ type: 'item_reference', id: 'msg_1' }] },
    { input: [{ id: 'msg_1' }] },
    { input: [{ id: 'msg_1', role: 'user' }] },
    { input: [{ type: 'mcp_approval_response', approve: true }] },
    { input: [{ type: 'function_call_output', output: [{ type: 'input_file', file_id: 'file-1' }] }] },
  ])('cannot read what the provider has stored by %j', async (more) => {
    expect(await refusalOf(post({ ...plain, ...more }))).toMatch(/^400 .*(has stored|does not pass)/);
    expect(asked()).toEqual([]);
  });

  it('loses reasoning that is only an id', async () => {
    await ask(after({ type: 'reasoning', id: 'rs_1', summary: [] }));
    expect(lastAsked().sent.input).toEqual(plain.input);
  });

  it('loses the hosted tools that it puts in a namespace or in its conversation', async () => {
    const mixed = [{ type: 'mcp', server_url: ADDRESS }, ...plain.tools];
    const body = {
      ...after({ type: 'additional_tools', tools: mixed }),
      tools: [{ type: 'namespace', tools: mixed }],
    };
    // To a provider of another API nothing is sent, so the strict server need not know these shapes.
    given('Done.', { provider: { kind: 'anthropic' } });
    await (await post(body)).text();
    expect(calls[0]?.request.body).toMatchObject({
      tools: [{ tools: plain.tools }],
      input: [{}, { tools: plain.tools }],
    });
  });

  it('is refused if it is larger than 32 MB', async () => {
    expect(await refusalOf(post(' '.repeat(32 * 2 ** 20 + 1)))).toBe('413 The request is larger than 32 MB.');
  });
});

describe("a request to Anthropic's API", () => {
  const { given, ask, post, lastAsked } = useProxy('anthropic');

  it.each([
    [8000, { type: 'enabled', budget_tokens: 6000 }],
    [4000, { type: 'enabled', budget_tokens: 2000 }],
    [1500, undefined],
  ])('has its thinking fitted under a cap of %i', async (maxOutputTokens, thinking) => {
    given('Done.', { maxOutputTokens });
    await ask({ ...requestIn('anthropic'), thinking: { type: 'enabled', budget_tokens: 6000 } });
    expect(lastAsked().sent.thinking).toEqual(thinking);
  });

  it("keeps its harmless betas beside the provider's own, and its cache at the ordinary price", async () => {
    given('Done.', { provider: { headers: { 'Anthropic-Beta': 'own-2026-01-01' } } });
    const marked = { type: 'text', text: 'Go.', cache_control: { type: 'ephemeral', ttl: '1h' } };
    const headers = {
      'anthropic-beta': 'fast-mode-2026-02-01, interleaved-thinking-2025-05-14,mcp-client-2025-11-20',
    };
    await (await post(requestIn('anthropic', 'Look.', marked), { headers })).text();
    expect(lastAsked().headers['anthropic-beta']).toBe('own-2026-01-01,interleaved-thinking-2025-05-14');
    expect(JSON.stringify(lastAsked().sent)).toContain('"cache_control":{"type":"ephemeral"}');
  });
});
