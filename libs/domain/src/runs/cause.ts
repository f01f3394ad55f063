import type { Bus } from '@convoke/bus';
import { hasEnded, type Cause, type Run, type Snapshot } from '@convoke/contracts';
import { AGENT_IS_STOPPED, type Task } from '../board/tasks';
import { latestRuns } from '../conversations/conversations';
import { UNUSABLE_REPOSITORY } from '../workspaces/git';
import { replacementsAmong } from './retries';
import { snapshots } from './runs';

/** How a provider's refusal, a model that cannot be set up and a model's malformed replies are worded. */
const OF_MODEL = / answered (?:\d{3}|with an error): |Cannot use model |has no known price|unusable replies/;

const waitsForStopped = ({ status, actor, reason }: Task) =>
  status === 'assigned' ? !actor : status === 'blocked' && Boolean(reason?.endsWith(AGENT_IS_STOPPED));

const agentOf = ({ assigned_to: name, team }: Task) => (name ? { name, team } : undefined);

function causeInTasks(inOrder: Task[]): Cause | undefined {
  const short = inOrder.filter(
    (task) => ['failed', 'blocked'].includes(task.status) || waitsForStopped(task),
  );
  if (short.length === 0) return undefined;
  const replaced = replacementsAmong(inOrder);
  const setbacks = short.filter(({ id, reviews }) => !reviews && !replaced.has(id));
  const stopped = setbacks.find(waitsForStopped);
  if (stopped) return { kind: 'stopped_agent', agent: agentOf(stopped) };
  return setbacks.length > 0 ? { kind: 'tasks' } : undefined;
}

function causeOfEnd({ status, reason, agent, team }: Run, tasks: Task[]): Cause {
  if (status === 'cancelled' || status === 'rejected') return { kind: status };
  if (status === 'failed') {
    if (reason?.startsWith(UNUSABLE_REPOSITORY)) return { kind: 'repository' };
    return OF_MODEL.test(reason ?? '') ? { kind: 'model', agent: { name: agent, team } } : { kind: 'other' };
  }
  const failed = tasks.filter((task) => task.status === 'failed' || task.status === 'blocked');
  const cause = causeInTasks(tasks) ?? { kind: failed.length > 0 ? 'tasks' : 'delivery' };
  const byModel = cause.kind === 'tasks' && failed.find((task) => OF_MODEL.test(task.reason ?? ''));
  return byModel ? { kind: 'model', agent: agentOf(byModel) } : cause;
}

/** A ref that came with the request is kept by a retry, whatever the team's settings say. */
const followsTeamSettings = ({ repository, from_file }: Snapshot) =>
  !from_file && repository !== undefined && 'from_team' in repository && !repository.ref;

/** Why a run has fallen short, if it has. `tasks` are in the order of their making. */
export async function causeOfRun(bus: Bus, run: Run, tasks: Task[]): Promise<Cause | undefined> {
  if (run.status === 'completed') return undefined;
  if (!hasEnded(run.status)) return causeInTasks(tasks);
  const latest = await bus.read.get(latestRuns(run.conversation_key));
  const cause = causeOfEnd(run, tasks);
  const snapshot = cause.kind === 'repository' ? await bus.read.get(snapshots(run.id)) : undefined;
  return {
    ...cause,
    ...(snapshot && followsTeamSettings(snapshot) && { team: run.team }),
    ...(latest && latest !== run.id && { superseded_by: latest }),
  };
}
