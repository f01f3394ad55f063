import { setTimeout as sleep } from 'node:timers/promises';
import { Problem } from '@convoke/contracts';
import { callModel, type CallOptions } from './call';
import type { ModelSpec } from './spec';

const MAX_TRIES = 3;
const FIRST_DELAY_MS = 500;
const MAX_WAIT_MS = 20_000;
const MAX_OUTPUT_TOKENS = 2000;

/** One question with no tools, outside any run. Throws a problem that says why there is no answer. */
export async function askModel(
  spec: ModelSpec,
  { system, text }: { system: string; text: string },
  options: CallOptions,
): Promise<string> {
  const request = {
    system,
    messages: [{ role: 'user' as const, text }],
    tools: [],
    maxOutputTokens: Math.min(spec.maxOutputTokens, MAX_OUTPUT_TOKENS),
    cacheKey: 'question',
    openCalls: [],
    agent: 'assistant',
    step: 0,
    members: [],
  };
  for (let tries = 1; ; tries++) {
    const outcome = await callModel(spec, request, options);
    if (outcome.ok && outcome.message.text.trim()) return outcome.message.text.trim();
    if (outcome.ok) throw new Problem('invalid', `${spec.ref} gave an empty reply.`);
    const { failure } = outcome;
    if (failure.kind !== 'transient') throw new Problem('invalid', failure.reason);
    const delayMs = failure.retryAfterMs ?? FIRST_DELAY_MS * tries;
    if (tries === MAX_TRIES || delayMs > MAX_WAIT_MS)
      throw new Problem('invalid', `${failure.reason} Try again later.`);
    await sleep(delayMs);
  }
}
