import { messageOf, type Trouble, type TroubleKind } from '@convoke/contracts';
import { retryAfterOf } from '@convoke/models';
import type { Response } from 'undici';

/** With these, a server says that it has not taken the request. */
const REFUSALS = new Map<number, TroubleKind>([
  [401, 'key'],
  [402, 'credit'],
  [403, 'key'],
  [429, 'rate_limit'],
  [503, 'outage'],
]);
const NO_CONNECTION = [
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'EHOSTUNREACH',
  'ENETUNREACH',
  'UND_ERR_CONNECT_TIMEOUT',
];

/** A request that failed in a way that can pass. Unless it is `untaken`, the remote agent may have acted on it. */
export type Setback = Omit<Trouble, 'subject'> & { untaken: boolean };

export const troubleOfStatus = (status: number): TroubleKind | undefined =>
  REFUSALS.get(status) ?? (status >= 500 || status === 408 ? 'outage' : undefined);

export function setbackIn({ status, headers }: Response): Setback | undefined {
  const kind = troubleOfStatus(status);
  if (!kind) return undefined;
  return {
    kind,
    reason: `It answered ${status}.${kind === 'key' ? ' Check its a2a.headers.' : ''}`,
    retryAfterMs: retryAfterOf(Object.fromEntries(headers)),
    untaken: REFUSALS.has(status),
  };
}

export function setbackOf(error: unknown): Setback | undefined {
  const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
  // A redirect or an address that is no URL has no code, or one of these.
  if (typeof cause.code !== 'string' || /^ERR_INVALID|EXCEEDED/.test(cause.code)) return undefined;
  return {
    kind: 'outage',
    reason: `It did not answer: ${messageOf(cause) || cause.code}.`,
    untaken: NO_CONNECTION.includes(cause.code),
  };
}
