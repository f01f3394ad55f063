import { posix } from 'node:path';
import type { FileChange, FileEntry } from '@convoke/contracts';
import { comparableText, contentKey, entrySize, type BlobStore } from '@convoke/workspace';
import pMap from 'p-map';

/** Finding a file that was moved and edited takes reading it, so only this many are read. */
const MAX_FILES_READ = 40;
const MAX_READ_BYTES = 256 * 2 ** 10;
const READS_AT_ONCE = 8;
/** As in git. */
const MIN_SIMILARITY = 0.5;

/** `from` is the path that `before` had. */
export interface PairedChange extends FileChange {
  from: string;
}

const entryOf = ({ before, after }: FileChange) => (after ?? before) as FileEntry;
const nameOf = ({ path }: FileChange) => posix.basename(path);

function similarity(a: Set<string>, b: Set<string>): number {
  let shared = 0;
  for (const line of a) if (b.has(line)) shared++;
  return shared / Math.max(a.size, b.size, 1);
}

/** Those that might be a move with edits: all if they are few, and else those that kept their name. */
function candidatesAmong(deleted: FileChange[], added: FileChange[]): [FileChange[], FileChange[]] {
  const small = (all: FileChange[]) => all.filter((each) => entrySize(entryOf(each)) <= MAX_READ_BYTES);
  const [gone, fresh] = [small(deleted), small(added)];
  if (gone.length === 0 || fresh.length === 0) return [[], []];
  if (gone.length + fresh.length <= MAX_FILES_READ) return [gone, fresh];
  const namedAsIn = (all: FileChange[], others: FileChange[]) => {
    const names = new Set(others.map(nameOf));
    return all.filter((each) => names.has(nameOf(each))).slice(0, MAX_FILES_READ / 2);
  };
  return [namedAsIn(gone, fresh), namedAsIn(fresh, gone)];
}

/** Makes one change of a deletion and an addition with the same or similar content. */
export async function withRenames(store: BlobStore, changes: FileChange[]): Promise<PairedChange[]> {
  const deleted = new Set(changes.filter(({ after }) => !after));
  const added = new Set(changes.filter(({ before }) => !before));
  const renames: PairedChange[] = [];
  const pair = (gone: FileChange, fresh: FileChange) => {
    if (!deleted.has(gone) || !added.has(fresh)) return;
    deleted.delete(gone);
    added.delete(fresh);
    renames.push({ ...fresh, from: gone.path, before: gone.before });
  };

  const sameContent = (change: FileChange) => contentKey(entryOf(change));
  for (const keyOf of [(change: FileChange) => `${sameContent(change)}/${nameOf(change)}`, sameContent]) {
    // All empty files are alike, which tells nothing.
    const byKey = new Map([...deleted].map((gone) => [keyOf(gone), gone]));
    for (const fresh of added) {
      const gone = entrySize(entryOf(fresh)) > 0 && byKey.get(keyOf(fresh));
      if (gone) pair(gone, fresh);
    }
  }

  const read = (all: FileChange[]) =>
    pMap(
      all,
      async (change) => {
        const text = (await comparableText(store, entryOf(change))) ?? '';
        return { change, lines: new Set(text.split(/\r?\n/).filter((line) => line.trim())) };
      },
      { concurrency: READS_AT_ONCE },
    );
  const [gone, fresh] = candidatesAmong([...deleted], [...added]);
  const [olds, news] = await Promise.all([read(gone), read(fresh)]);
  const likenesses = olds
    .flatMap((from) => news.map((to) => ({ from, to, score: similarity(from.lines, to.lines) })))
    .filter(({ score }) => score >= MIN_SIMILARITY)
    .sort((a, b) => b.score - a.score);
  for (const { from, to } of likenesses) pair(from.change, to.change);

  const rest = changes.filter(
    (each) => (each.before && each.after) ?? (deleted.has(each) || added.has(each)),
  );
  return [...renames, ...rest.map((change) => ({ ...change, from: change.path }))];
}
