import { Problem, type Provider } from '@convoke/contracts';
import { call, httpError, startFakeModel, type Asked, type FakeModel, type Reply } from '@convoke/testing';
import { afterEach, expect, test } from '@jest/globals';
import { requireWorkingModel } from './model-test';
import { resolveModel } from './spec';

const GREET = call('greet', { name: 'Ada' });
const secrets = {
  resolve(value: string) {
    if (value.startsWith('env:')) throw new Problem('invalid', 'Put it in their .env.');
    return value;
  },
  redact: (text: string) => text,
};
let model: FakeModel;
afterEach(() => model.stop());

/** Each field that is refused, with its sentence. */
async function faultsOf(play: (asked: Asked) => Reply, settings: (url: string) => Provider = () => ({})) {
  model = await startFakeModel({ assistant: play }, { key: 'right' });
  const house = { base_url: model.url, api_key: 'right', ...settings(model.url) };
  try {
    await requireWorkingModel(await resolveModel('house/tiny', { house }, {}), {
      signal: AbortSignal.timeout(20_000),
      secrets,
    });
    return {};
  } catch (error) {
    const { errors, message } = error as Problem;
    expect(message).not.toMatch(/\.env|api_key|base_url|yaml/);
    return { [errors[0]?.field ?? 'form']: message };
  }
}
const inTurn =
  (...replies: Reply[]) =>
  () =>
    replies.shift() as Reply;
const refusingTools =
  (status: number, message: string) =>
  ({ body }: Asked) =>
    body.tools?.length ? httpError(status, { message }) : 'OK';

test('a model that calls the tool passes in one call', async () => {
  expect(await faultsOf(() => GREET)).toEqual({});
  expect(model.requests).toHaveLength(1);
});

test('a good model is not refused for an answer in words, or for a busy moment', async () => {
  expect(await faultsOf(inTurn('Hello, Ada.', httpError(503, { message: 'Busy' }), 'Hello!', GREET))).toEqual(
    {},
  );
});

test('a server that ignores tools is refused at the model', async () => {
  expect(await faultsOf(() => 'Hello, Ada.')).toEqual({
    model: expect.stringMatching(/tiny cannot call tools here: asked 3 times/),
  });
});

test.each([
  [400, 'registry.ollama.ai/library/tiny does not support tools'],
  [404, 'No endpoints found that support tool use'],
  [422, 'Extra inputs are not permitted'],
  [500, 'tools param requires a template'],
])('a server that rejects tools with %i is refused at the model, in its own words', async (status, words) => {
  expect(await faultsOf(refusingTools(status, words))).toEqual({
    model: expect.stringMatching(new RegExp(`cannot call tools.*${words}`)),
  });
});

test.each<[string, string, RegExp, Reply, (url: string) => Provider]>([
  ['a wrong key', 'api_key', /refuses this key.*key: \[key\]\.$/, GREET, () => ({ api_key: 'wrong' })],
  ['no key', 'api_key', /needs a key/, GREET, () => ({ api_key: undefined })],
  ['an unset variable', 'api_key', /Type a key here.*HOUSE_KEY/, GREET, () => ({ api_key: 'env:HOUSE_KEY' })],
  ['no credit', 'api_key', /no credit/, httpError(402, { message: 'Pay' }), () => ({})],
  [
    'a wrong name',
    'model',
    /does not serve "tiny"/,
    httpError(404, { message: 'No such model' }),
    () => ({}),
  ],
  ['a wrong path', 'base_url', /most end in \/v1/, GREET, (url) => ({ base_url: url.replace('/v1', '') })],
  ['a lasting outage', 'base_url', /has trouble/, httpError(502, { message: 'Bad gateway' }), () => ({})],
  ['a rate limit', 'form', /limits requests/, httpError(429, { message: 'Slow down' }), () => ({})],
])('%s is said at %s', async (_, field, words, reply, settings) => {
  expect(await faultsOf(() => reply, settings)).toEqual({ [field]: expect.stringMatching(words) });
});

test('an address where nothing listens is said at the address', async () => {
  const gone = await startFakeModel({});
  await gone.stop();
  expect(
    await faultsOf(
      () => GREET,
      () => ({ base_url: gone.url }),
    ),
  ).toEqual({ base_url: expect.stringContaining('cannot reach this address') });
});
