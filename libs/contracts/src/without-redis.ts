import type { RunStanding } from './api';

const WAITS_FOR_REDIS = 'The run waits for Redis.';

/** All that can be said of a live run while Redis is away. */
export const standingWithoutRedis = (cause: string): RunStanding => ({
  status: 'running',
  waiting_on: [{ kind: 'storage', id: null, agent: null, description: `${WAITS_FOR_REDIS} ${cause}` }],
  quiet: false,
  stalled: true,
});

export const isWithoutRedis = ({ waiting_on }: Pick<RunStanding, 'waiting_on'>): boolean =>
  waiting_on.some(({ description }) => description.startsWith(WAITS_FOR_REDIS));
