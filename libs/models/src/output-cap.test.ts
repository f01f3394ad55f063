// The server is a fake, and the refusals are written after those of real services.
import { httpError, type Asked } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { useServer } from './asking.suite';
import { lowerCap } from './output-cap';
import { resolveModel } from './spec';

const { replyTo, server } = useServer();

test.each([
  [400, 'max_tokens is too large: 32000. This model supports at most 16384 completion tokens.', 16_384],
  [400, 'max_tokens: 32000 > 4096, which is the maximum for claude-3-haiku-20240307', 4096],
  [400, 'Invalid max_tokens value, the valid range of max_tokens is [1, 8192]', 8192],
  [400, 'maxOutputTokens must be at most 16,000', 16_000],
  [422, '`inputs` tokens + `max_new_tokens` must be <= 32768. Given: 1517 and 32000', 8192],
  [429, 'Request too large on tokens per min (TPM): Limit 30000, Requested 33517.', 8192],
  [429, 'Slow down, or lower max_tokens.', undefined],
  [400, 'input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000', undefined],
  [400, 'temperature must be below 2000', undefined],
])('after a %d that says "%s", the next cap is %s', (status, message, cap) => {
  expect(lowerCap({ status, code: '', message }, 32_000)).toBe(cap);
});

test.each(['openai-compatible', 'openai-responses', 'anthropic'])(
  "over %s, a cap above the model's own is lowered, and stays so for later calls",
  async (kind) => {
    const capOf = ({ sent }: Asked) => Number(sent.max_tokens ?? sent.max_output_tokens);
    const play = (asked: Asked) =>
      capOf(asked) > 16_384 ? httpError(400, { message: 'max_tokens must be at most 16384' }) : 'Done.';
    for (const _ of [1, 2]) await replyTo(play, { settings: { kind }, maxOutputTokens: 32_000 });
    expect(server().requests.map(capOf)).toEqual([32_000, 16_384, 16_384]);
  },
);

test('the default cap fits a long file, and takes at most a quarter of the context', async () => {
  const capFor = async (context_window?: number) =>
    (await resolveModel('vllm/m', { vllm: { context_window } }, {})).maxOutputTokens;
  expect([await capFor(), await capFor(32_768)]).toEqual([32_000, 8192]);
});
