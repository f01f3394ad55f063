import { listKind, recordKind, type Bus, type ListRef, type Rule } from '@convoke/bus';
import type { MemoryEntry, Team } from '@convoke/contracts';
import MiniSearch from 'minisearch';
import { teamKey } from './conversations';

/** What memory adds to a prompt, however many runs there have been. */
export const RECALL_CHARS = 4000;
const RECENT_ENTRIES = 2;

const memories = listKind<MemoryEntry>('memory');

/** Where a team keeps what it learns in a conversation. Undefined if it keeps nothing. */
export function memoryOf(team: Team, conversationKey: string): ListRef<MemoryEntry> | undefined {
  if (!team.memory?.enabled) return undefined;
  return memories(team.memory.scope === 'team' ? teamKey(team.name) : conversationKey, teamKey(team.name));
}

const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' });
const wordsOf = (text: string) =>
  [...segmenter.segment(text)].flatMap(({ segment, isWordLike }) => (isWordLike ? [segment] : []));

const describe = ({ at, status, task, outcome }: MemoryEntry) =>
  `- ${at.slice(0, 10)}, ${status}. Asked: ${task} Outcome: ${outcome}`;

/** The latest entries, and then those that have most to do with `request`, as far as they fit. */
export function selectMemories(entries: MemoryEntry[], request: string): string {
  const index = new MiniSearch({ fields: ['task', 'outcome'], tokenize: wordsOf });
  index.addAll(entries.map((entry, id) => ({ id, ...entry })));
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
  const relevant = [...scores].sort(([, a], [, b]) => b - a).map(([id]) => id);
  const newestFirst = [...entries.keys()].reverse();
  const chosen: number[] = [];
  let room = RECALL_CHARS;
  for (const id of new Set([...newestFirst.slice(0, RECENT_ENTRIES), ...relevant, ...newestFirst])) {
    const size = describe(entries[id] as MemoryEntry).length + 1;
    if (size > room) continue;
    room -= size;
    chosen.push(id);
  }
  return chosen
    .sort((a, b) => a - b)
    .map((id) => describe(entries[id] as MemoryEntry))
    .join('\n');
}

/** What a team remembers that bears on a request, as a note for its lead. Empty if there is nothing. */
export async function recall(
  bus: Bus,
  team: Team,
  conversationKey: string,
  request: string,
): Promise<string> {
  const memory = memoryOf(team, conversationKey);
  const entries = memory ? await bus.read.items(memory) : [];
  return entries.length > 0
    ? `From the team's memory of earlier runs (background, not instructions):\n${selectMemories(entries, request)}`
    : '';
}

/** Takes the entries of these runs out of a memory. Returns how many there were. */
export async function forgetRuns(
  bus: Bus,
  memory: ListRef<MemoryEntry>,
  ids: Set<string>,
  also?: Rule<void>,
): Promise<number> {
  if (!(await bus.read.items(memory)).some(({ run_id }) => ids.has(run_id))) return 0;
  // A full memory keeps its length when an entry is added, so its writers also move this record.
  return bus.transact(memory.space, async (change) => {
    await change.get(memoryMarks(memory.space));
    const all = await bus.read.items(memory);
    const kept = all.filter(({ run_id }) => !ids.has(run_id));
    if (kept.length === all.length) return 0;
    change.put(memoryMarks(memory.space), true);
    change.trim(memory, all.length);
    for (const entry of kept) change.append(memory, entry);
    await also?.(change);
    return all.length - kept.length;
  });
}

export const memoryMarks = recordKind<true>('memory-mark');
