import { listKind, recordKind, type Bus, type Change, type Stored } from '@convoke/bus';
import { clipMiddle, TOP_ACTOR, type FileEntry, type Message, type Run } from '@convoke/contracts';
import { openings, passagesSchema, textsOf, transcripts } from '@convoke/domain/actors';
import type { Conclusion } from '@convoke/domain/runs';
import { loadManifest, unlessMissing } from '@convoke/workspace';
import { z } from 'zod';
import { PassageTable } from './passages';

const MAX_EXCHANGES = 40;
const MAX_SIDE_CHARS = 8000;
const MAX_HISTORY_CHARS = 40_000;

/** One run, as later runs of its conversation see it. */
const exchangeSchema = () =>
  z.object({
    /** The request, and what the human added while it ran. */
    asked: z.string(),
    answered: z.string(),
  });
export type Exchange = Stored<typeof exchangeSchema>;

/** Those that no run has been told yet. The next to start moves them to the stored history. */
export const exchanges = listKind('history', { owner: 'manager', schema: exchangeSchema });

/** What a conversation's latest run was told of the earlier ones. */
const storedHistorySchema = () =>
  z.object({
    manifest: z.string(),
    history: passagesSchema(),
    /** The run that began this manifest's line of generations. */
    since: z.string(),
  });

export const storedHistories = recordKind('stored-history', {
  owner: 'manager',
  schema: storedHistorySchema,
});

export async function exchangeOf(
  bus: Bus,
  run: Run,
  { status, answer, reason }: Conclusion,
): Promise<Exchange> {
  // Passages are never pinned, so a run can end while the blob store is away.
  const [opening, transcript] = await Promise.all([
    run.previous ? bus.read.get(openings(run.id)) : undefined,
    bus.read.items(transcripts(run.id, TOP_ACTOR)),
  ]);
  const said = [...(opening?.parts ?? []), ...transcript].flatMap((message) =>
    'role' in message && message.role === 'user' && message.pinned ? [message.text] : [],
  );
  return {
    asked: clipMiddle(said.join('\n\n') || run.task, MAX_SIDE_CHARS),
    answered: clipMiddle(answer ?? `(That run ended as ${status}: ${reason})`, MAX_SIDE_CHARS),
  };
}

export function keepExchange(change: Change, run: Run, exchange: Exchange): void {
  change.append(exchanges(run.conversation_key), exchange);
  change.trim(exchanges(run.conversation_key), -MAX_EXCHANGES);
}

const messagesOf = ({ asked, answered }: Exchange): Message[] => [
  { role: 'user', text: asked },
  { role: 'assistant', text: answered, calls: [] },
];

/** The latest exchanges that fit, as passages of the conversation's table. `taken` of `exchanges` are in it then. */
export async function historyBefore(bus: Bus, { conversation_key: key }: Run) {
  const [record, fresh] = await Promise.all([
    bus.read.get(storedHistories(key)),
    bus.read.items(exchanges(key)),
  ]);
  // A backup can be restored without its files.
  const entries = record && (await unlessMissing(loadManifest(bus.options.blobs, record.manifest)));
  const all = [
    ...(entries ? textsOf(entries, record.history).map((json) => JSON.parse(json) as Message[]) : []),
    ...fresh.map(messagesOf),
  ].slice(-MAX_EXCHANGES);
  let room = MAX_HISTORY_CHARS;
  const tooOld = all.findLastIndex(
    (pair) => (room -= pair.reduce((sum, { text }) => sum + text.length, 0)) < 0,
  );
  const table = new PassageTable(entries ?? new Map<string, FileEntry>());
  const history = table.refer(
    'history',
    all.slice(tooOld + 1).map((pair) => JSON.stringify(pair)),
  );
  return { table, stored: entries && record, history, taken: fresh.length };
}
