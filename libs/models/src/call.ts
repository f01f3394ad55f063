import { anthropic } from './native/anthropic';
import { callNative } from './native/call-native';
import { responses } from './native/responses';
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
  switch (spec.provider.kind) {
    case 'mock':
      return playScript(spec, request);
    case 'openai-compatible':
      return callOpenAiCompatible(spec, request, options);
    case 'openai-responses':
      return callNative(responses, spec, request, options);
    case 'anthropic':
      return callNative(anthropic, spec, request, options);
  }
}
