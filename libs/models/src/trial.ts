import { callModel, type CallOptions } from './call';
import type { ModelFailure } from './failures';
import type { Ending } from './post';
import type { ModelReply } from './request';
import { credentialsOf, type ModelSpec } from './spec';

const TOOL = {
  name: 'greet',
  description: 'Greet someone.',
  parameters: { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] },
};

/** Each is plainer than the last, and leaves more room for reasoning. */
export const TRIAL_REQUESTS = [
  { text: 'Call greet with the name Ada.', maxTokens: 2000 },
  { text: 'Use the tool greet now, with name set to "Ada". Do not answer in words.', maxTokens: 8000 },
  {
    text: 'This is a test of tool calling. Your whole reply must be one call of greet(name="Ada").',
    maxTokens: 16_000,
  },
] as const;
type TrialRequest = { text: string; maxTokens: number; withoutTools?: boolean };

export interface TrialFailure extends ModelFailure {
  fault?: Ending;
}

/** One call with a tool. Undefined if the time ran out. */
export async function trialCall(
  spec: ModelSpec,
  { text, maxTokens, withoutTools }: TrialRequest,
  options: CallOptions,
): Promise<ModelReply | TrialFailure | undefined> {
  const request = {
    system: `You are "assistant".${withoutTools ? '' : ' Use your tool.'}`,
    messages: [{ role: 'user' as const, text }],
    tools: withoutTools ? [] : [TOOL],
    maxOutputTokens: Math.min(spec.maxOutputTokens, maxTokens),
    cacheKey: 'trial',
    openCalls: [],
    agent: 'assistant',
    step: 0,
    members: [],
  };
  let fault: Ending | undefined;
  const outcome = await callModel(spec, request, { ...options, onFault: (met) => (fault = met) }).catch(
    (error: unknown) => {
      if (!options.signal.aborted) throw error;
    },
  );
  if (!outcome) return undefined;
  if (outcome.ok) return outcome;
  return outcome.failure.kind === 'aborted' ? undefined : { ...outcome.failure, fault };
}

export const calledTheTool = ({ message }: ModelReply): boolean =>
  message.calls.some(({ name }) => name === TOOL.name);

/** One call that shows whether a model answers, and whether it can use a tool, without which no agent can work. */
export async function tryToolCall(
  spec: ModelSpec,
  options: CallOptions,
): Promise<{ calls_tools: boolean } | { fault: string }> {
  credentialsOf(spec, options.secrets);
  const outcome = await trialCall(spec, TRIAL_REQUESTS[0], options);
  if (!outcome) return { fault: `${spec.ref} did not answer in time.` };
  return 'ok' in outcome ? { calls_tools: calledTheTool(outcome) } : { fault: outcome.reason };
}
