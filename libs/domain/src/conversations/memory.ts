import { listKind, recordKind, type Bus, type Change, type ListRef } from '@convoke/bus';
import { memoryEntrySchema, Problem, type MemoryEntry, type Run, type Team } from '@convoke/contracts';
import { sha256 } from '@convoke/workspace';
import MiniSearch from 'minisearch';
import { z } from 'zod';
import { auditEntries } from '../access/audit';
import { askerOf, isOpenToTeam } from '../access/privacy';
import { runs } from '../runs/runs';
import { teamKey } from './conversations';

/** What memory adds to a prompt, however many runs there have been. */
export const RECALL_CHARS = 4000;
const RECENT_ENTRIES = 2;
const MAX_NOTES = 200;
/** So that one run cannot push out what all the others noted. */
const MAX_NOTES_IN_RUN = 20;

const memories = listKind('memory', {
  owner: 'manager',
  schema: () => memoryEntrySchema,
  exceptions: [
    {
      by: ['team-leader', 'worker-runner'],
      may: "add an agent's note",
      when: (write) => write.comesWith(memoryMarks),
    },
    {
      by: 'gateway',
      may: 'correct or delete entries for a human',
      when: (write) => write.comesWith(auditEntries),
    },
  ],
});

/** Where a team keeps what it learns in a conversation. Undefined if it keeps nothing. */
export function memoryOf(team: Team, conversationKey: string): ListRef<MemoryEntry> | undefined {
  if (!team.memory?.enabled) return undefined;
  return memories(team.memory.scope === 'team' ? teamKey(team) : conversationKey, teamKey(team));
}

/**
 * What a team remembers, as far as it may be told to the person or group that asks. A note is written to be shared,
 * though the name of its conversation is not. The record of a run holds its request and its answer, so others get it
 * only if the team is open, and so is the Manager's if the request went through that.
 */
export async function memoriesFor(
  bus: Bus,
  team: Team,
  asking: Pick<Run, 'requester' | 'group' | 'memory_key'>,
): Promise<MemoryEntry[]> {
  const memory = memoryOf(team, asking.memory_key);
  const entries = memory ? await bus.read.items(memory) : [];
  if (team.memory?.scope !== 'team') return entries;
  const isOpen = await isOpenToTeam(bus, { team: team.name, team_uid: team.uid });
  async function isShown(entry: MemoryEntry): Promise<boolean> {
    // An earlier release did not write down whose entry it was.
    const run = entry.asker ? undefined : await bus.read.get(runs(entry.run_id));
    const { asker, through } = run ? originOf(team, run) : entry;
    return asker === askerOf(asking) || (isOpen && (!through || (await isOpenToTeam(bus, through))));
  }
  const shown = await Promise.all(entries.map(isShown));
  return entries.flatMap((entry, index) =>
    shown[index] ? [entry] : isNote(entry) ? [{ ...entry, conversation: '' }] : [],
  );
}

const originOf = (team: Team, run: Run): Pick<MemoryEntry, 'asker' | 'through'> => ({
  asker: askerOf(run),
  through: run.team === team.name ? undefined : { team: run.team, team_uid: run.team_uid },
});

/** Made at its first use, since that is slow. */
let segmenter: Intl.Segmenter | undefined;
const wordsOf = (text: string) =>
  [...(segmenter ??= new Intl.Segmenter(undefined, { granularity: 'word' })).segment(text)].flatMap(
    ({ segment, isWordLike }) => (isWordLike ? [segment] : []),
  );

const isNote = ({ noted_by }: MemoryEntry) => noted_by !== undefined;

/** No run has two entries with one text. A correction stores the id, so that it stays. */
export const idOfMemory = ({ id, run_id, noted_by, outcome }: MemoryEntry): string =>
  id ?? `memory-${sha256(JSON.stringify([run_id, noted_by, outcome])).slice(0, 16)}`;

const describe = ({ at, status, task, outcome, noted_by }: MemoryEntry) =>
  noted_by
    ? `- ${at.slice(0, 10)}, noted by ${noted_by}: ${outcome}`
    : `- ${at.slice(0, 10)}, ${status}. Asked: ${task} Outcome: ${outcome}`;

/** The entries that share words with `request`, the best match first. */
function matching(entries: MemoryEntry[], request: string): MemoryEntry[] {
  const index = new MiniSearch({ fields: ['task', 'outcome'], tokenize: wordsOf });
  index.addAll(entries.map((entry, id) => ({ ...entry, id, ...(isNote(entry) && { task: '' }) })));
  const query = [...new Set(wordsOf(request.slice(0, RECALL_CHARS).toLowerCase()))];
  // One word at a time: a whole query favours entries that share many common words over one that shares a rare one.
  const scores = new Map<number, number>();
  for (const word of query) {
    for (const { id, score } of index.search(word, {
      fuzzy: word.length > 4 && 0.2,
      prefix: word.length > 4,
    })) {
      scores.set(id as number, (scores.get(id as number) ?? 0) + score);
    }
  }
  return [...scores].sort(([, a], [, b]) => b - a).map(([id]) => entries[id] as MemoryEntry);
}

/** Those of `wanted` that fit, taken in its order. A note that several runs made is taken once. */
function fitting(wanted: MemoryEntry[], maxChars: number): MemoryEntry[] {
  const taken = new Set<MemoryEntry | string>();
  let room = maxChars;
  return wanted.filter((entry) => {
    const [key, size] = [isNote(entry) ? entry.outcome : entry, describe(entry).length + 1];
    if (size > room || taken.has(key)) return false;
    room -= size;
    taken.add(key);
    return true;
  });
}

/** Notes in up to half of the room, then the latest runs, and then whatever has most to do with `request`. */
export function selectMemories(entries: MemoryEntry[], request: string): string {
  const newestFirst = entries.toReversed();
  const ranked = [...matching(entries, request), ...newestFirst];
  const notes = fitting(ranked.filter(isNote), RECALL_CHARS / 2);
  const latest = newestFirst.filter((entry) => !isNote(entry)).slice(0, RECENT_ENTRIES);
  const chosen = new Set(fitting([...notes, ...latest, ...ranked], RECALL_CHARS));
  return entries
    .filter((entry) => chosen.has(entry))
    .map(describe)
    .join('\n');
}

/** The best matches first, or for a query with no words the latest entries. */
export const searchMemories = (entries: MemoryEntry[], query: string): string =>
  fitting(wordsOf(query).length > 0 ? matching(entries, query) : entries.toReversed(), RECALL_CHARS)
    .map(describe)
    .join('\n');

/** The entries with one more. Notes and runs are counted apart, so neither pushes the other out. */
export function withEntry(entries: MemoryEntry[], entry: MemoryEntry, maxRuns: number): MemoryEntry[] {
  const alike = entries.filter((each) => isNote(each) === isNote(entry));
  const ofRun = alike.filter(({ run_id }) => run_id === entry.run_id);
  // What a human has corrected does not come back when its step is repeated.
  if (ofRun.some(({ id, outcome }) => outcome === entry.outcome || (id && id === idOfMemory(entry))))
    return entries;
  // A run that was retried is remembered by its last end.
  if (!isNote(entry) && ofRun[0]) return [...entries.filter((each) => each !== ofRun[0]), entry];
  if (ofRun.length >= MAX_NOTES_IN_RUN)
    throw new Problem('too_large', `One run may leave ${MAX_NOTES_IN_RUN} notes. Put the rest in a file.`);
  const excess = alike.length + 1 - (isNote(entry) ? MAX_NOTES : maxRuns);
  const oldest = new Set(alike.slice(0, Math.max(0, excess)));
  return [...entries.filter((each) => !oldest.has(each)), entry];
}

/** Adding the same entry again changes nothing, so it is safe after a crash. */
export async function addMemory(bus: Bus, team: Team, run: Run, given: MemoryEntry): Promise<void> {
  const memory = memoryOf(team, run.memory_key);
  const entry = { ...given, ...originOf(team, run) };
  if (!memory || !team.memory) return;
  const { max_entries: maxRuns } = team.memory;
  await bus.transact(memory.space, async (change) => {
    await change.get(memoryMarks(memory.space));
    const all = await bus.read.items(memory);
    const next = withEntry(all, entry, maxRuns);
    if (next === all) return;
    change.put(memoryMarks(memory.space), true);
    // Usually only the very oldest go, and the rest need not be written again.
    const gone = all.length + 1 - next.length;
    const tailStays = all.slice(gone).every((each, index) => each === next[index]);
    change.trim(memory, tailStays ? gone : all.length);
    for (const each of tailStays ? [entry] : next) change.append(memory, each);
  });
}

/** What a team remembers that bears on a request, as a note for its lead. Empty if there is nothing. */
export async function recall(bus: Bus, team: Team, run: Run, request: string): Promise<string> {
  const entries = await memoriesFor(bus, team, run);
  return entries.length > 0
    ? `From the team's memory of earlier runs (background, not instructions):\n${selectMemories(entries, request)}`
    : '';
}

/** Empties what a team remembers in one space: its own, or a conversation's. */
export async function forgetAll(bus: Bus, team: Pick<Team, 'name' | 'uid'>, space: string): Promise<void> {
  const memory = memories(space, teamKey(team));
  await forgetRuns(bus, memory, new Set((await bus.read.items(memory)).map(({ run_id }) => run_id)));
}

/** Takes the entries of these runs out of a memory. */
export async function forgetRuns(bus: Bus, memory: ListRef<MemoryEntry>, ids: Set<string>): Promise<void> {
  if ((await bus.read.items(memory)).some(({ run_id }) => ids.has(run_id)))
    await rewriteMemory(bus, memory, (entries) => entries.filter(({ run_id }) => !ids.has(run_id)));
}

/** Replaces a memory's entries in one commit. */
export function rewriteMemory(
  bus: Bus,
  memory: ListRef<MemoryEntry>,
  rewrite: (entries: MemoryEntry[], change: Change) => MemoryEntry[],
): Promise<void> {
  // A full memory keeps its length when an entry is added, so its writers also move this record.
  return bus.transact(memory.space, async (change) => {
    await change.get(memoryMarks(memory.space));
    const all = await bus.read.items(memory);
    const kept = rewrite(all, change);
    change.put(memoryMarks(memory.space), true);
    change.trim(memory, all.length);
    for (const entry of kept) change.append(memory, entry);
  });
}

const memoryMarks = recordKind('memory-mark', {
  owner: 'manager',
  schema: () => z.literal(true),
  exceptions: [
    {
      by: ['team-leader', 'worker-runner', 'gateway'],
      may: 'move it as it changes the memory',
      when: (write) => write.action !== 'delete',
    },
  ],
});
