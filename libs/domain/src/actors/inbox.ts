import { listKind, type Change } from '@convoke/bus';
import type { ApprovalStatus } from '@convoke/contracts';
import { turnOf, type ActorAddress, type CheckResult } from './actors';

export type InboxItem =
  | { type: 'start' }
  | { type: 'human message'; from: string; text: string }
  /** `reply_to` is the sender's actor, or null if this is itself a reply. */
  | { type: 'teammate message'; from: string; reply_to: string | null; text: string }
  /** Dropped if the call is no longer open. */
  | { type: 'call result'; call_id: string; output: string; failed: boolean }
  /** The lead has approved a teammate's plan. */
  | { type: 'plan approved' }
  /** The run's files are committed. `commit` is null if there is nothing to write to the repository. */
  | { type: 'proposal'; call_id: string; commit: string | null; details: Record<string, unknown> }
  | { type: 'check result'; call_id: string; version: number; result: CheckResult }
  /** The run's time ran out during the check, which is to be run again. */
  | { type: 'check stopped' }
  /** The result of `call_id` if that call is open, else a note, which wakes the model only if it is `urgent`. */
  | { type: 'task news'; call_id: string | null; text: string; failed: boolean; urgent: boolean }
  | {
      type: 'decision';
      approval: string;
      status: Exclude<ApprovalStatus, 'pending'>;
      by: string;
      note: string | null;
    };

export const inboxes = listKind<InboxItem>('inbox');

/** Any service may fill an inbox; only the lease holder empties it. */
export function deliver(change: Change, to: ActorAddress, item: InboxItem, wake = true): void {
  change.append(inboxes(change.space, to.id), item);
  if (wake) change.wake(turnOf(change.space, to));
}
