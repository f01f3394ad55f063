import { randomId, type Bus } from '@convoke/bus';
import { hasEnded, type Approval, type Run, type Snapshot } from '@convoke/contracts';
import { approvalId, approvals } from '@convoke/domain/approvals';
import { taskId, tasks, type Task } from '@convoke/domain/board';
import { latestRuns } from '@convoke/domain/conversations';
import { RUN_INDEX, runIndexMember, runs, snapshots } from '@convoke/domain/runs';
import type { Script } from '@convoke/testing';
import { delegate, write } from '../plays';
import type { Installation } from './conversation';

export const MODEL_SCRIPT: Script = {
  foreman: [delegate('clerk'), 'Done.'],
  clerk: [write('form.md'), 'Filed.'],
};

export const teamNamed = (name: string, rest: object = {}) => ({
  name,
  agents: [{ name: 'foreman', role: 'lead' }, { name: 'clerk' }],
  approvals: [{ tool: 'write_file' }],
  ...rest,
});

/** The records of one real run, which had a task and an approval. */
export interface Original {
  run: Run;
  snapshot: Snapshot;
  task: Task;
  approval: Approval;
}

export async function makeOriginal({ api, bus }: Installation, team: string): Promise<Original> {
  const id = await api.start('File the form.', { team });
  await api.decide(await api.pending(id));
  await api.ended(id);
  const [run, snapshot, [task], [approval]] = await Promise.all([
    bus.read.get(runs(id)),
    bus.read.get(snapshots(id)),
    bus.read.all(tasks, id),
    bus.read.all(approvals, id),
  ]);
  if (!run || !snapshot || !task || !approval) throw new Error(`${id} has no task or no approval`);
  return { run, snapshot, task, approval };
}

export interface Differences {
  run: Partial<Run> & Pick<Run, 'created_at'>;
  tasks: Partial<Task>[];
  approvals: Partial<Approval>[];
}

/** Stores a copy of a run through the product's own commit, which keeps the indexes. No agent works in it. */
export async function copyRun(bus: Bus, original: Original, differences: Differences): Promise<Run> {
  const { conversation_key: key = `conversation-${randomId(16)}`, team = original.run.team } =
    differences.run;
  const id = bus.keys.newRunId(key);
  const run: Run = {
    ...original.run,
    conversation: key.slice(-8),
    ...differences.run,
    id,
    conversation_key: key,
  };
  run.ended_at = hasEnded(run.status) ? run.created_at : null;
  const teams = original.snapshot.teams.map((each) => ({ ...each, name: team, uid: run.team_uid }));
  await bus.transact(
    id,
    (change) => {
      change.put(runs(id), run);
      change.put(snapshots(id), { ...original.snapshot, teams });
      change.put(latestRuns(key), id);
      change.index(RUN_INDEX, runIndexMember(run));
      differences.tasks.forEach((fields, index) => {
        const [number, delegator] = [index + 1, { ...original.task.delegator, team }];
        const task = { ...original.task, team, delegator, ...fields, number, id: taskId(id, number) };
        change.put(tasks(id, task.id), task);
      });
      for (const fields of differences.approvals) {
        const own = { id: approvalId(id, randomId()), run_id: id, created_at: run.created_at };
        change.put(approvals(id, own.id), { ...original.approval, team, ...fields, ...own });
      }
    },
    { operation: null },
  );
  return run;
}
