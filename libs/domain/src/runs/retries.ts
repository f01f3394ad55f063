import { deletes, recordKind, type Change, type Stored } from '@convoke/bus';
import { Problem, runSchema, snapshotSchema, type Budget, type Run } from '@convoke/contracts';
import { sha256 } from '@convoke/workspace';
import { z } from 'zod';
import type { Task } from '../board/tasks';
import { deletions, latestRuns } from '../conversations/conversations';
import { repositories } from '../workspaces/git';
import { journals } from '../workspaces/workspaces';
import { playbacks } from './replays';
import { conclusions, runs, snapshots } from './runs';

/** How a run's reason says that its files did not reach its conversation. */
export const FILES_NOT_KEPT = 'Its files could not be kept';

/** The calls that took effect outside the workspace, or may have, before a run was retried. By `fingerprintOfCall`. */
export const earlierEffects = recordKind('earlier-effect', {
  owner: 'team-leader',
  schema: () => z.literal(true),
});

/** The definitions that the next retry goes on with. They are no part of its event, since every viewer reads the log. */
export const nextSnapshots = recordKind('next-snapshot', {
  owner: 'gateway',
  schema: () => z.object({ snapshot: snapshotSchema, scripted: z.boolean() }),
  exceptions: [{ by: 'team-leader', may: 'use it up', when: deletes }],
});

/** Who asked for a retry and of what, and how the run had ended. */
const retryOrderSchema = () =>
  runSchema.pick({ status: true, reason: true }).extend({ by: z.string(), task: z.string().nullable() });
export type RetryOrder = Stored<typeof retryOrderSchema>;

/** Present while a retried run's agents wait for it to be prepared again. */
export const pendingRetries = recordKind('pending-retry', { owner: 'team-leader', schema: retryOrderSchema });

export const fingerprintOfCall = (tool: string, args: Record<string, unknown>): string =>
  // An outside agent words its description of a command anew each time.
  sha256(
    JSON.stringify([tool, tool === 'run_command' ? { ...args, description: undefined } : args], sortKeys),
  );

const sortKeys = (_: string, value: unknown) =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** For each task that a later one has made up for, by going on with it or by asking the same of the same agent: that one. */
export function replacementsAmong(tasksInOrder: Task[]): Map<string, string> {
  const orderOf = ({ delegator, team, assigned_to, description }: Task) =>
    JSON.stringify([delegator.id, team, assigned_to, description]);
  const latest = new Map(tasksInOrder.map((task) => [orderOf(task), task.id]));
  const begun = new Set(tasksInOrder.flatMap(({ id, assignments }) => (assignments.length > 0 ? id : [])));
  return new Map(
    tasksInOrder.flatMap((task) => {
      const { id, status, continued_by: sequel = '' } = task;
      const later = begun.has(sequel) ? sequel : (latest.get(orderOf(task)) ?? id);
      return status === 'completed' || later === id ? [] : [[id, later] as const];
    }),
  );
}

/**
 * Takes back a run's end. It keeps its files, its commits and all that it has spent. Whoever calls this halts or
 * resumes its agents in the same change, so that no message or control can wake one as it was left.
 */
export async function reopen(change: Change, run: Run, by: string, raised: Budget = {}): Promise<void> {
  const { id, conversation_key: conversation } = run;
  const refuse = (why: string) => new Problem('conflict', `${id} cannot be retried: ${why}`);
  if (run.status === 'rejected')
    throw refuse('it ended because an approval was refused. Ask again in its conversation.');
  if (await change.peek(playbacks(id))) throw refuse('it plays a recording. Fork the recorded run instead.');
  if (await change.get(deletions(conversation))) throw refuse('its conversation is being deleted.');
  const latest = await change.get(latestRuns(conversation));
  if (latest !== id)
    throw refuse(
      `its conversation has gone on with ${latest}, which began from its files. Ask there for what is missing.`,
    );
  // A request or a deletion that has just seen this run as ended must look again.
  change.put(latestRuns(conversation), id);

  const budget = { ...run.budget, ...raised };
  const saved_version = run.reason?.includes(FILES_NOT_KEPT)
    ? (run.retried?.saved_version ?? null)
    : await change.peekLength(journals(id));
  const next = await change.get(nextSnapshots(id));
  if (next) change.put(snapshots(id), next.snapshot);
  change.delete(nextSnapshots(id));
  change.delete(pendingRetries(id));
  change.delete(conclusions(id));
  change.put(runs(id), {
    ...run,
    status: 'running',
    reason: null,
    answer: null,
    ended_at: null,
    budget,
    scripted: run.scripted || (next?.scripted ?? false),
    retried: { at: change.nowIso, times: (run.retried?.times ?? 0) + 1, saved_version },
  });
  const repository = await change.get(repositories(id));
  if (repository) change.put(repositories(id), { ...repository, closed: null });
  change.emit('run.retried', { by, budget });
}
