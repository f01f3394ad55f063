import type { Principal, Run, RunRequest, TaskOrder } from '@convoke/contracts';
import type { RecordedInput, ReplayPlan } from '@convoke/domain/runs';
import type { Target } from '../snapshots';

export const IDEMPOTENCY_WINDOW_MS = 24 * 3_600_000;

export interface Envelope {
  human: Principal;
  request: RunRequest;
  /** Who wrote it, where that can be someone else in `human`'s conversation. */
  by?: Principal;
  /** Whom it goes to, where the request does not say. */
  target?: Target;
  /** Repeats with the same key are one request. */
  idempotencyKey?: string;
  traceparent?: string;
  /** A client is about to follow the run. */
  attach?: boolean;
  replyTo?: Run['reply_to'];
  /** The group chat in which it is asked. */
  group?: string;
  firstTask?: TaskOrder;
  /** For a run that plays a recording. */
  replay?: { target: Target; scripted: boolean; plan: ReplayPlan; inputs: RecordedInput[] };
}

/** A request that has passed its checks, and whose files can now be stored under `prefix`. */
export interface Prepared extends Envelope, Target {
  startMs: number;
  conversation: string;
  key: string;
  prefix: string;
  /** The conversation's latest run before any file was stored. */
  latestBefore: string | undefined;
}
