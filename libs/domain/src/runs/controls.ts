import type { Change } from '@convoke/bus';
import { MANAGER_TEAM, Problem, type Budget, type EventData, type Run } from '@convoke/contracts';
import { audit } from '../access/audit';
import { actors, halts, turnOf } from '../actors/actors';
import { raiseCapInSnapshot } from '../budget/spent-cap';
import { journals } from '../workspaces/workspaces';
import { conclude, conclusions, runs, snapshots, teamIn } from './runs';

/** Pause, resume and cancel. None of them involves a model. */
export async function controlRun(
  change: Change,
  { by, control: wish }: EventData<'run.control_requested'>,
): Promise<void> {
  const [run, conclusion] = await Promise.all([
    change.require(runs(change.space)),
    change.get(conclusions(change.space)),
  ]);
  if (conclusion?.status === 'cancelled' && wish.action === 'cancel') return;
  if (conclusion) throw new Problem('conflict', `${run.id} has already ended as ${conclusion.status}.`);
  const { action, ...detail } = wish;
  const budget = { ...run.budget, ...(wish.action === 'resume' && wish.budget) };
  const caps = () => (wish.action === 'resume' && (wish.cap ?? wish.team_caps) ? capsIn(change) : undefined);
  const before = { budget: run.budget, caps: await caps() };
  if (wish.action === 'resume' && wish.team_caps) {
    const snapshot = await change.require(snapshots(run.id));
    const caps = { daily: undefined, monthly: undefined, ...wish.team_caps };
    const team = teamIn(snapshot, run.team);
    const areManagers = run.team === MANAGER_TEAM || run.reason?.includes(`team "${MANAGER_TEAM}"`);
    if (areManagers) for (const each of snapshot.teams) each.manager_caps &&= caps;
    if (!areManagers || !team.created_by) Object.assign(team.budget, caps);
    change.put(snapshots(run.id), snapshot);
  }
  if (wish.action === 'resume' && wish.cap) {
    const snapshot = await change.require(snapshots(run.id));
    raiseCapInSnapshot(snapshot, wish.cap);
    change.put(snapshots(run.id), snapshot);
  }
  const after = { budget, caps: await caps() };
  // All that a plain resume does to a run that is not paused is to have it try at once what it waits for.
  const isTry = action === 'resume' && run.status !== 'paused' && !Object.values(detail).some(Boolean);
  audit(change, by, isTry ? 'run.try_now' : `run.${action}`, run.id, detail, [
    { kind: 'run', name: run.id, before, after },
  ]);
  if (wish.action === 'cancel')
    await conclude(change, { status: 'cancelled', answer: null, reason: `Cancelled by ${by}` });
  else if (wish.action === 'pause') pause(change, run, by, `Paused by ${by}`);
  else await resume(change, run, by, wish.budget);
}

/** The caps that a run's snapshot holds, by team. */
async function capsIn(change: Change) {
  const { teams } = await change.require(snapshots(change.space));
  return teams.map(({ name, budget: { daily, monthly }, manager_caps }) => ({
    name,
    daily,
    monthly,
    manager_caps,
  }));
}

export async function pauseForBudget(
  change: Change,
  { reason, run_stamp }: EventData<'budget.spent'>,
): Promise<void> {
  const ref = runs(change.space);
  if ((await change.stamp(ref)) !== run_stamp || (await change.get(conclusions(change.space)))) return;
  pause(change, await change.require(ref), null, `${reason} Raise it and resume.`);
}

/** Calls that are under way finish and are recorded. Nothing new starts. */
function pause(change: Change, run: Run, by: string | null, reason: string): void {
  if (run.status === 'paused') return;
  change.put(runs(run.id), { ...run, status: 'paused', reason });
  change.emit('run.paused', { by, reason });
}

async function resume(change: Change, run: Run, by: string, raised: Budget = {}): Promise<void> {
  const budget = { ...run.budget, ...raised };
  change.put(runs(run.id), { ...run, status: 'running', reason: null, budget });
  change.emit('run.resumed', { by, budget });
  // A new actor comes with a write to the journal, so none can be made, and park, unseen.
  change.guard({
    guard: 'length',
    list: journals(run.id),
    length: await change.peekLength(journals(run.id)),
  });
  for (const actor of await change.peekAll(actors)) {
    if (!(await change.peek(halts(run.id, actor.id)))) change.wake(turnOf(run.id, actor));
  }
}
