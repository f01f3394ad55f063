import { callOpenAiCompatible, type CallOptions } from './openai-compatible';
import type { ModelOutcome, ModelRequest } from './request';
import { playScript } from './scripted';
import type { ModelSpec } from './spec';

/** Makes one try. A failure is a value: whether and when to try again is the caller's to decide, and to record. */
export async function callModel(
  spec: ModelSpec,
  request: ModelRequest,
  options: CallOptions,
): Promise<ModelOutcome> {
  return spec.scripted ? playScript(spec, request) : callOpenAiCompatible(spec, request, options);
}
