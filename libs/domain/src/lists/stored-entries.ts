import type { Bus, Change } from '@convoke/bus';
import type { Run, Team } from '@convoke/contracts';
import { troubles } from '../actors/troubles';
import { approvals } from '../approvals/approvals';
import { deletedTasks, tasks, type Task } from '../board/tasks';
import { deletions, latestRuns } from '../conversations/conversations';
import { teamId } from '../definitions/identity';
import { runIndexMember, runs, snapshots } from '../runs/runs';
import {
  entriesOfApproval,
  entriesOfConversation,
  entriesOfRun,
  taskKind,
  type ListEntry,
  type Tally,
} from './entries';
import { forgetWords } from './search/blocks';
import { indexRequest, indexText, messagesTo } from './search/texts';
import { putTitle, titleIn } from './titles';

type Reader = Bus['read'];

/** The ids of the teams on whose boards a task is: its assignee's and its delegator's. */
export const boardsOf = (
  snapshot: { teams: Pick<Team, 'name' | 'uid'>[] } | undefined,
  task: Task,
): string[] =>
  [task.team, task.delegator.team].map((name) =>
    teamId(snapshot?.teams.find((team) => team.name === name) ?? { name }).toLowerCase(),
  );

/** A run's tasks, but for those that a human has taken off the boards that span runs. */
export async function listedTasks(read: Reader, run: string): Promise<Task[]> {
  const [all, deleted] = await Promise.all([read.all(tasks, run), read.all(deletedTasks, run)]);
  const gone = new Set(deleted);
  return all.filter(({ id }) => !gone.has(id));
}

export async function countTally(read: Reader, run: string): Promise<Tally> {
  const [snapshot, listed, asked, waits] = await Promise.all([
    read.get(snapshots(run)),
    listedTasks(read, run),
    read.all(approvals, run),
    read.all(troubles, run),
  ]);
  const counts: Tally['tasks'] = {};
  for (const task of listed) {
    const kind = taskKind(task.status, boardsOf(snapshot, task));
    counts[kind] = (counts[kind] ?? 0) + 1;
  }
  const pending_approvals = asked.filter(({ status }) => status === 'pending').length;
  return { pending_approvals, troubles: waits.length, tasks: counts };
}

/** The entries that a run should have, by its records as they are. */
async function storedEntries(read: Reader, id: string): Promise<ListEntry[]> {
  const run = await read.get(runs(id));
  if (!run) return [];
  const [tally, asked, latest] = await Promise.all([
    countTally(read, id),
    read.all(approvals, id),
    read.get(latestRuns(run.conversation_key)),
  ]);
  return [
    ...entriesOfRun(run, tally),
    ...asked.flatMap((approval) => entriesOfApproval(run, approval)),
    ...(latest === id ? entriesOfConversation(run) : []),
  ];
}

function lacking(entries: ListEntry[], others: ListEntry[]): ListEntry[] {
  const keyOf = ({ index, member }: ListEntry) => `${index} ${member}`;
  const seen = new Set(others.map(keyOf));
  return entries.filter((entry) => !seen.has(keyOf(entry)) && seen.add(keyOf(entry)));
}

export function moveEntries(change: Change, before: ListEntry[], after: ListEntry[]): void {
  for (const { index, member } of lacking(before, after)) change.unindex(index, member);
  for (const { index, member, catalogue } of lacking(after, before)) {
    change.index(index, member);
    if (catalogue) change.index(catalogue.index, catalogue.member);
  }
}

/** In a space beside the run's, so that an archived run stays in its archive. */
const commitBeside = (bus: Bus, run: string, rule: (change: Change) => void) =>
  bus.transact(bus.keys.share('lists', bus.keys.partitionOf(run)), rule, { operation: null });

/** Words are only added, so what the run's own commits add meanwhile is kept. */
async function indexStoredWords(bus: Bus, id: string): Promise<void> {
  const [run, messages] = await Promise.all([bus.read.get(runs(id)), messagesTo(bus, id)]);
  if (!run) return;
  await commitBeside(bus, id, (change) => {
    indexRequest(change, run);
    for (const text of [...messages, run.answer]) if (text) indexText(change, run, text);
  });
  const key = run.conversation_key;
  if (run.previous && (await bus.read.get(latestRuns(key))) === id)
    await bus.transact(
      key,
      async (change) => {
        if ((await change.get(latestRuns(key))) === id && !(await change.get(deletions(key))))
          putTitle(change, run, await titleIn(change, run));
      },
      { operation: null },
    );
  // It may have been deleted meanwhile.
  if (!(await bus.read.get(runs(id)))) await forgetWords(bus, runIndexMember(run));
}

/** Lists a run that was stored without entries. It may change meanwhile, so it is read again until it has not. */
export async function listStoredRun(bus: Bus, id: string): Promise<void> {
  for (let written: ListEntry[] = []; ;) {
    const wanted = await storedEntries(bus.read, id);
    if (lacking(wanted, written).length + lacking(written, wanted).length === 0)
      return indexStoredWords(bus, id);
    const outdated = lacking(written, wanted);
    await commitBeside(bus, id, (change) => moveEntries(change, outdated, wanted));
    written = wanted;
  }
}

/** KEYS a catalogue. Its indexes' names begin with its own, so they are in its partition. */
const DROP_EMPTY_FACETS = `for _, facet in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do
  if redis.call('EXISTS', KEYS[1] .. ':' .. facet) == 0 then redis.call('ZREM', KEYS[1], facet) end
end`;

/** Takes a run that is about to be deleted off every list. */
export async function unlistRun(bus: Bus, run: Run): Promise<void> {
  const [stored, asked] = await Promise.all([
    storedEntries(bus.read, run.id),
    bus.read.all(approvals, run.id),
  ]);
  // Catalogues may still name the indexes that it was in earlier.
  const earlier = asked.flatMap((approval) => entriesOfApproval(run, { ...approval, status: 'pending' }));
  const entries = [...stored, ...earlier, ...entriesOfConversation(run)];
  await commitBeside(bus, run.id, (change) => moveEntries(change, entries, []));
  await forgetWords(bus, runIndexMember(run));
  const catalogues = new Set(entries.flatMap(({ catalogue }) => catalogue?.index ?? []));
  const partition = bus.keys.partitionOf(run.id);
  await Promise.all(
    [...catalogues].map((name) => bus.redis.eval(DROP_EMPTY_FACETS, 1, bus.keys.index(partition, name))),
  );
}
