import { recordKind, type Bus, type Change, type RecordKind, type Ref } from '@convoke/bus';
import { SERVICES, type Approval, type EventData, type Run } from '@convoke/contracts';
import { troubles } from '../actors/troubles';
import { approvals } from '../approvals/approvals';
import { deletedTasks, tasks, type Task } from '../board/tasks';
import { latestRuns } from '../conversations/conversations';
import { runs, snapshots } from '../runs/runs';
import {
  entriesOfApproval,
  entriesOfConversation,
  entriesOfRunItself,
  entriesOfTasks,
  inboxStateOf,
  listStateOf,
  tallySchema,
  taskKind,
} from './entries';
import { indexRequest, indexText, indexTitle } from './search/texts';
import { boardsOf, countTally, moveEntries } from './stored-entries';
import { putTitle, titleIn } from './titles';

type Reader = Bus['read'];

/** So that no commit has to count a run's tasks. A run that lacks one is counted once. */
const tallies = recordKind('tally', {
  owner: 'gateway',
  schema: tallySchema,
  exceptions: [
    {
      by: SERVICES,
      may: 'derive it from the records that it writes',
      when: (write) => write.action !== 'delete',
    },
  ],
});

const WATCHED = new Set([runs, tasks, deletedTasks, approvals, troubles, latestRuns].map(({ kind }) => kind));

async function bothOf<T>(change: Change, ref: Ref<T>): Promise<[T | undefined, T | undefined]> {
  const before = await change.before(ref);
  return [before, change.isWritten(ref) ? await change.get(ref) : before];
}

/**
 * Adds to a change what keeps the lists true to the records that it writes. Every commit passes through here, so no
 * rule can forget a list, and no crash can part an index from its record.
 */
export async function updateLists(change: Change, read: Reader): Promise<void> {
  const written = new Map<string, string[]>();
  for (const { space, name } of change.writtenRefs) {
    if (!WATCHED.has(name.slice(0, name.indexOf(':')))) continue;
    if (name === latestRuns(space).name) await moveConversation(change, space);
    else if (!written.get(space)?.push(name)) written.set(space, [name]);
  }
  for (const [run, names] of written) await moveRun(change, read, run, names);
  if (change.events.includes('run.steered')) await indexMessages(change);
}

async function indexMessages(change: Change): Promise<void> {
  const run = await change.peek(runs(change.space));
  for (const each of change.writes)
    if (run && each.write === 'emit' && each.type === 'run.steered')
      indexText(change, run, (each.data as EventData<'run.steered'>).text);
}

async function moveConversation(change: Change, conversation: string): Promise<void> {
  const [before, after] = await bothOf(change, latestRuns(conversation));
  if (before === after) return;
  const [was, latest] = await Promise.all(
    [before, after].map(async (id) => (id ? change.peek(runs(id)) : undefined)),
  );
  moveEntries(change, was ? entriesOfConversation(was) : [], latest ? entriesOfConversation(latest) : []);
  if (!was || !latest) return;
  indexTitle(change, was.id, null);
  putTitle(change, latest, await titleIn(change, was));
}

async function moveRun(change: Change, read: Reader, id: string, names: string[]): Promise<void> {
  const idsOf = ({ kind }: RecordKind<unknown>) =>
    names.flatMap((name) => (name.startsWith(`${kind}:`) ? [name.slice(kind.length + 1)] : []));
  const both = <T>(kind: RecordKind<T>) =>
    Promise.all(idsOf(kind).map((each) => bothOf(change, kind(id, each))));
  const taskIds = [...new Set([...idsOf(tasks), ...idsOf(deletedTasks)])];
  const [[was, run], stored, asked, waits, states] = await Promise.all([
    bothOf(change, runs(id)),
    change.get(tallies(id)),
    both(approvals),
    both(troubles),
    Promise.all(taskIds.map((task) => statesOfTask(change, id, task))),
  ]);
  if (!run) return;
  if (!was) indexRequest(change, run);
  if (run.answer && run.answer !== was?.answer) indexText(change, run, run.answer);
  const moved = await Promise.all(states.map((each) => kindsOfTask(change, run, each)));

  const before =
    stored ?? (was ? await countTally(read, id) : { pending_approvals: 0, troubles: 0, tasks: {} });
  const after = { ...before, tasks: { ...before.tasks } };
  for (const [from, to] of moved) {
    if (to) after.tasks[to] = (after.tasks[to] ?? 0) + 1;
    if (from) after.tasks[from] = (after.tasks[from] ?? 0) - 1;
  }
  after.tasks = Object.fromEntries(Object.entries(after.tasks).filter(([, count]) => count > 0));
  for (const [from, to] of waits) after.troubles += Number(Boolean(to)) - Number(Boolean(from));
  for (const [from, to] of asked) {
    after.pending_approvals += Number(to?.status === 'pending') - Number(from?.status === 'pending');
    moveEntries(change, entriesOfAny(run, from), entriesOfAny(run, to));
  }
  const counted = !stored || JSON.stringify(after) !== JSON.stringify(stored);
  if (counted) change.put(tallies(id), after);
  if (
    !was ||
    listStateOf(was, before) !== listStateOf(run, after) ||
    inboxStateOf(was, before) !== inboxStateOf(run, after)
  )
    moveEntries(change, was ? entriesOfRunItself(was, before) : [], entriesOfRunItself(run, after));
  moveTasks(change, run, Object.keys(before.tasks), Object.keys(after.tasks));
}

/** Kinds of one status share entries, so all of a status are compared if one of them has come or gone. */
function moveTasks(change: Change, run: Run, before: string[], after: string[]): void {
  const statusOf = (kind: string) => (JSON.parse(kind) as string[])[0];
  const moved = [...before, ...after].filter((kind) => before.includes(kind) !== after.includes(kind));
  const statuses = new Set(moved.map(statusOf));
  const entriesOf = (kinds: string[], others: string[]) =>
    entriesOfTasks(
      run,
      kinds.filter((kind) => statuses.has(statusOf(kind))),
      kinds.length > 0 && others.length === 0,
    );
  if (moved.length > 0) moveEntries(change, entriesOf(before, after), entriesOf(after, before));
}

const entriesOfAny = (run: Run, approval: Approval | undefined) =>
  approval ? entriesOfApproval(run, approval) : [];

type TaskStates = (Task | undefined)[];

/** A task before the change and after it, as far as lists show it. */
async function statesOfTask(change: Change, run: string, id: string): Promise<TaskStates> {
  const [states, deleted] = await Promise.all([
    bothOf(change, tasks(run, id)),
    bothOf(change, deletedTasks(run, id)),
  ]);
  return states.map((task, index) => (deleted[index] ? undefined : task));
}

/** What a task counts as in each state. Nothing if that is the same. */
async function kindsOfTask(change: Change, run: Run, states: TaskStates): Promise<(string | undefined)[]> {
  const [from, to] = states;
  if (from?.status === to?.status && from?.team === to?.team) return [];
  const isOwn = (task?: Task) => !task || (task.team === run.team && task.delegator.team === run.team);
  const snapshot = states.every(isOwn)
    ? { teams: [{ name: run.team, uid: run.team_uid }] }
    : await change.peek(snapshots(run.id));
  return states.map((task) => task && taskKind(task.status, boardsOf(snapshot, task)));
}
