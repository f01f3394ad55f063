import type { Bus, Change } from '@convoke/bus';
import { listOf, type Message, type Run, type Snapshot } from '@convoke/contracts';
import { openings, type OpeningPart } from '@convoke/domain/actors';
import { blobPrefix, recall } from '@convoke/domain/conversations';
import { runs, teamIn } from '@convoke/domain/runs';
import { repositories } from '@convoke/domain/workspaces';
import { saveNextManifest } from '@convoke/workspace';
import { exchanges, historyBefore, storedHistories } from './history';

const MAX_NAMED_FILES = 40;

/** What a run's top agent is told first: messages for its transcript, or records that refer to them. */
export interface Beginning {
  messages: Message[];
  record?(change: Change): void;
}

const notesOf = (...texts: string[]): Message[] =>
  texts.filter(Boolean).map((text) => ({ role: 'user', text }));

/** The earlier exchanges, how the repository stands to them, the request, the files and the team's memory. */
export async function beginningOf(
  bus: Bus,
  run: Run,
  snapshot: Snapshot,
  paths: string[],
): Promise<Beginning> {
  const team = teamIn(snapshot, run.team);
  const [repository, memory] = await Promise.all([
    snapshot.repository && bus.read.get(repositories(run.id)),
    recall(bus, team, run, run.task),
  ]);
  const told = repository?.notes?.join('\n');
  const request: Message[] = [
    ...notesOf(told ? `The human was told this about the repository:\n${told}` : ''),
    { role: 'user', text: run.task, pinned: true },
  ];
  const files = paths.length > 0 ? `The workspace has these files: ${listOf(paths, MAX_NAMED_FILES)}` : '';
  if (!run.previous) return { messages: [...request, ...notesOf(files, memory)] };

  const { table, stored, history, taken } = await historyBefore(bus, run);
  // Earlier generations hold old text, so none is built on once retention has taken the run that began them.
  const last = stored && (await bus.read.get(runs(stored.since))) ? stored : undefined;
  const listed = table.refer('files', files ? files.split(/(?<=[:,] )/) : []);
  // Each entry is a line, and one that is not recalled now may be next time.
  const recalled = table.refer(
    'memory',
    memory ? memory.split(/(?=\n)/) : [],
    last && team.memory?.max_entries,
  );
  const parts: OpeningPart[] = [
    { messages: history },
    ...request,
    ...[listed, recalled].flatMap((note) => (note.ranges.length > 0 ? [{ note }] : [])),
  ];
  const prefix = blobPrefix(team, run.conversation_key);
  const manifest = await saveNextManifest(bus.options.blobs, prefix, table.entries, last?.manifest);
  return {
    messages: [],
    record(change) {
      change.put(openings(run.id), { manifest, parts });
      change.put(storedHistories(run.conversation_key), { manifest, history, since: last?.since ?? run.id });
      change.trim(exchanges(run.conversation_key), taken);
    },
  };
}
