import { callModel } from './call';
import type { CallOptions } from './call';
import { credentialsOf, type ModelSpec } from './spec';

const MAX_OUTPUT_TOKENS = 2000;
const TOOL = {
  name: 'greet',
  description: 'Greet someone.',
  parameters: { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] },
};

/** One call that shows whether a model answers, and whether it can use a tool, without which no agent can work. */
export async function tryToolCall(
  spec: ModelSpec,
  options: CallOptions,
): Promise<{ calls_tools: boolean } | { fault: string }> {
  credentialsOf(spec, options.secrets);
  const request = {
    system: 'You are "assistant". Use your tool.',
    messages: [{ role: 'user' as const, text: 'Call greet with the name Ada.' }],
    tools: [TOOL],
    maxOutputTokens: Math.min(spec.maxOutputTokens, MAX_OUTPUT_TOKENS),
    cacheKey: 'trial',
    openCalls: [],
    agent: 'assistant',
    step: 0,
    members: [],
  };
  const outcome = await callModel(spec, request, options).catch((error: unknown) => {
    if (!options.signal.aborted) throw error;
  });
  if (!outcome) return { fault: `${spec.ref} did not answer in time.` };
  return outcome.ok
    ? { calls_tools: outcome.message.calls.some(({ name }) => name === TOOL.name) }
    : { fault: outcome.failure.reason };
}
