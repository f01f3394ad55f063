import type { Change } from '@convoke/bus';
import { clipMiddle, listOf, Problem, TOP_ACTOR, type EventData } from '@convoke/contracts';
import { audit } from '../../access/audit';
import { actors, halts } from '../../actors/actors';
import { lacksSkills } from '../../definitions/skills';
import { pendingRetries, reopen, type RetryOrder } from '../../runs/retries';
import { agentIn, isSetupUndecided, runs, teamIn } from '../../runs/runs';
import { applyToBoard } from '../applying';
import type { Board, Surroundings } from '../board';
import { isStuck } from '../dependencies';
import { dispatch } from '../dispatch';
import { emptyLink } from '../links';
import { resumeActor } from '../resuming';
import { describeTask, RUN_ENDED, type Task } from '../tasks';
import { saveTeammate, teammates } from '../teammates/teammates';
import { rememberEffects } from './effects';
import { actorToResume, selectTasks, type Selection } from './selection';

const MAX_LISTED_TASKS = 30;
const MAX_REASON_CHARS = 4000;

/** Opens an ended run again. Returns false if the end that the human saw has been retried already. */
export async function retryRun(
  change: Change,
  surroundings: Surroundings,
  { by, task, budget, ended_at }: EventData<'run.retry_requested'>,
  effects: Set<string>,
): Promise<boolean> {
  const ended = await change.require(runs(change.space));
  if (ended.ended_at !== ended_at) return false;
  if (ended.status === 'completed' && task === null)
    throw new Problem('conflict', `${ended.id} has completed, so there is nothing to retry.`);
  await reopen(change, ended, by, budget);
  rememberEffects(change, effects);
  audit(change, by, 'run.retry', ended.id, { task, budget }, [
    {
      kind: 'run',
      name: ended.id,
      before: { budget: ended.budget },
      after: { budget: { ...ended.budget, ...budget } },
    },
  ]);

  const order = { by, task, status: ended.status, reason: ended.reason };
  await applyToBoard(change, surroundings, async (board) => {
    const { snapshot } = board;
    const selection = await selectTasks(board, task);
    refuseStopped(board, selection);
    await clearBoard(board);
    // Without a top actor, the run had not begun, and the manager starts it.
    if (!(await change.get(actors(ended.id, TOP_ACTOR)))) return;
    if (lacksSkills(snapshot) || snapshot.teams.some(isSetupUndecided))
      change.put(pendingRetries(ended.id), order);
    else await setGoing(board, selection, order);
  });
  return true;
}

/** Sets going the agents that waited for the run to be prepared again. */
export async function finishRetry(board: Board): Promise<void> {
  const ref = pendingRetries(board.run.id);
  const order = await board.change.get(ref);
  if (!order) return;
  board.change.delete(ref);
  await setGoing(board, await selectTasks(board, order.task), order);
}

async function setGoing(board: Board, selection: Selection, order: RetryOrder): Promise<void> {
  await restartTasks(board, selection, order.by);
  await resumeActor(board, TOP_ACTOR, noteForTop(order, selection));
}

function refuseStopped({ snapshot }: Board, { again }: Selection): void {
  for (const { id, team, assigned_to, reviewer } of again)
    for (const { name, state } of teamIn(snapshot, team).agents)
      if (state === 'stopped' && (name === assigned_to || name === reviewer))
        throw new Problem(
          'conflict',
          `${id} needs ${name}, who is stopped or no longer in team "${team}". Put that agent back, or ask again in the run's conversation.`,
        );
}

/** A run's end leaves its actors, places and queues as they were, since nothing was to follow it. */
async function clearBoard(board: Board): Promise<void> {
  const { change, run } = board;
  for (const { id } of await change.peekAll(actors))
    if (!(await change.peek(halts(run.id, id))))
      change.put(halts(run.id, id), { reason: RUN_ENDED, at: change.nowIso });
  for (const task of await board.all()) await emptyLink(board, task);
  for (const { status, ...teammate } of await change.peekAll(teammates))
    saveTeammate(board, {
      ...teammate,
      status: status === 'starting' ? 'removed' : status,
      task: null,
      queue: [],
    });
}

async function restartTasks(board: Board, { again, obsolete }: Selection, by: string): Promise<void> {
  for (const [{ id }, reason] of obsolete) {
    const task = await board.task(id);
    Object.assign(task, { status: 'cancelled', reason, blocked_by: null } satisfies Partial<Task>);
    task.ended_at ??= board.change.nowIso;
    board.announce(task);
  }

  const completed = (await board.all()).filter(({ status, reviews }) => status === 'completed' && !reviews);
  const restarted: Task[] = [];
  for (const { id } of again) {
    const task = await board.task(id);
    const resume_with = (await canResume(board, task)) ? noteFor(task, completed, again, by) : null;
    const anew = { attempts: 0, blockers: 0, submitted: null, ended_at: null, blocked_by: null };
    Object.assign(task, { ...anew, status: 'pending', resume_with } satisfies Partial<Task>);
    restarted.push(task);
  }

  for (const { id } of await board.all()) {
    const task = await board.task(id);
    const dependencies = await Promise.all(task.dependencies.map((each) => board.task(each)));
    task.waits_for = dependencies.filter(({ status }) => status !== 'completed').length;
    task.stuck_on = dependencies.filter(({ status }) => isStuck(status)).map((each) => each.id);
    if (task.status !== 'pending') task.call_id = null;
  }
  // The lowest first, so that a delegator who is resumed finds its own tasks under way, and waits for them.
  for (const task of restarted.sort((a, b) => b.chain.length - a.chain.length))
    if (task.status === 'pending' && !task.place) await dispatch(board, task);
}

/** A remote agent's history is its own server's, so it gets its task anew. */
async function canResume(board: Board, task: Task): Promise<boolean> {
  const id = await actorToResume(board, task);
  const actor = id && (await board.change.peek(actors(board.run.id, id)));
  return !!actor && actor.steps > 0 && !agentIn(teamIn(board.snapshot, actor.team), actor.agent).a2a;
}

const lines = (tasks: Task[], describe: (task: Task) => string) =>
  listOf(
    tasks.map((task) => `- ${describe(task)}`),
    MAX_LISTED_TASKS,
    '\n',
  );
const titleOf = ({ id, title, assigned_to }: Task) => `${id} "${title}" (${assigned_to ?? 'unassigned'})`;
const paragraphs = (...each: (string | false)[]) => each.filter(Boolean).join('\n\n');
const because = (reason: string | null) => (reason ? `: ${clipMiddle(reason, MAX_REASON_CHARS)}` : '.');
const KEPT =
  'All that was done so far stands, and the files are as they were left. Do nothing a second time.';

function goingOn(again: Task[], parent: string | null): string | false {
  const own = again.filter((task) => task.parent === parent);
  return (
    own.length > 0 && `These tasks of yours go on, and their results will follow:\n${lines(own, titleOf)}`
  );
}

function noteFor(task: Task, completed: Task[], again: Task[], by: string): string {
  const stoppedAt = task.ended_at ?? task.created_at;
  const since = completed.filter(
    ({ delegator, created_at }) => delegator.id === task.delegator.id && created_at > stoppedAt,
  );
  return paragraphs(
    `${by} (a human) has you go on with this task. It had stopped as ${task.status}${because(task.reason)}`,
    since.length > 0 && `These were done since, and may cover a part of it:\n${lines(since, describeTask)}`,
    goingOn(again, task.id),
    `${KEPT} Do the rest, and then give your whole result.`,
  );
}

function noteForTop({ by, status, reason }: RetryOrder, { again }: Selection): string {
  return paragraphs(
    `${by} (a human) has this run go on. It had ended as ${status}${because(reason)}`,
    goingOn(again, null),
    `${KEPT} See to the rest, and then give your whole answer.`,
  );
}
