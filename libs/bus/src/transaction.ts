import type { Change } from './change';
import type { Operation } from './commit';
import type { SavingSource } from './sources';

/** For so long, a commit that is sent again is known as a repeat. */
export const RESEND_WINDOW_MS = 5 * 60_000;

export type Rule<T> = (change: Change) => T | Promise<T>;

export interface TransactOptions {
  /** With an operation, a repeat returns the first result and changes nothing. `null` is for heartbeats. */
  operation?: Operation | null;
  source?: SavingSource;
}

/** A guard failed that reading again cannot satisfy: the lease, the event or the wake-up is someone else's. */
export class Superseded extends Error {
  override readonly name = 'Superseded';
}
