import type { ModelRequest } from '../request';

/** The relay carries the client's own prompt, so the code that it shares with Convoke's calls is given none. */
export const BLANK_REQUEST: ModelRequest = {
  system: '',
  messages: [],
  tools: [],
  maxOutputTokens: Infinity,
  cacheKey: '',
  openCalls: [],
  agent: '',
  step: 0,
  members: [],
};
