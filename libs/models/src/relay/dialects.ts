import type { WireApi } from './apis';
import { chat } from './chat';
import type { Dialect } from './dialect';
import { messages } from './messages';
import { responses } from './responses';

export const DIALECTS: Record<WireApi, Dialect> = {
  'openai-compatible': chat,
  'openai-responses': responses,
  anthropic: messages,
};
