import { expect, it } from '@jest/globals';
import { calcPrice, findProvider } from '@pydantic/genai-prices';
import fc from 'fast-check';
import { listingOf } from './prices';

const count = fc.oneof(fc.nat(400_000), fc.constantFrom(0, 128_000, 200_000, 200_001, 272_000, 272_001));
const usages = fc.tuple(count, count, count, count).map(([input_tokens, read, written, output_tokens]) => {
  const cached_tokens = Math.min(read, input_tokens);
  const cache_write_tokens = Math.min(written, input_tokens - cached_tokens);
  return { input_tokens, cached_tokens, cache_write_tokens, output_tokens };
});

it.each(['openai', 'anthropic', 'google', 'deepseek', 'openrouter', 'x-ai', 'mistral', 'perplexity'])(
  "prices every model of %s as the list's own calculator does",
  async (providerId) => {
    const models = findProvider({ providerId })?.models ?? [];
    const samples = fc.sample(usages, { seed: 1, numRuns: providerId === 'openrouter' ? 3 : 20 });
    expect(models).not.toEqual([]);
    const wrong = [];
    for (const { id } of models) {
      const { price } = await listingOf(id, providerId);
      for (const usage of samples) {
        const { cached_tokens: cache_read_tokens, ...rest } = usage;
        const listed = calcPrice({ ...rest, cache_read_tokens }, id, { providerId })?.total_price;
        const ours = price?.(usage);
        if (Math.abs((ours ?? -1) - (listed ?? -1)) > 1e-9) wrong.push({ id, usage, ours, listed });
      }
    }
    expect(wrong.slice(0, 3)).toEqual([]);
  },
);
