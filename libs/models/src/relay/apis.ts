import type { ProviderKind } from '@convoke/contracts';
import { PRESETS } from '../presets';
import type { ModelSpec } from '../spec';

export type WireApi = Exclude<ProviderKind, 'mock'>;

const OPENAI_APIS: WireApi[] = ['openai-compatible', 'openai-responses'];

/** The APIs in which a model can be called, its provider's own first. */
export function apisOf({ provider: { kind, base_url, options } }: Pick<ModelSpec, 'provider'>): WireApi[] {
  if (kind === 'mock') return [...OPENAI_APIS, 'anthropic'];
  const isOpenAi = kind !== 'anthropic' && base_url?.replace(/\/+$/, '') === PRESETS.get('openai')?.baseUrl;
  // The two APIs name their options differently.
  return isOpenAi && !options ? [kind, ...OPENAI_APIS.filter((api) => api !== kind)] : [kind];
}
