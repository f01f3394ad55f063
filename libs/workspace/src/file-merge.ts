import type { FileChange, FileEntry } from '@convoke/contracts';
import type { BlobStore } from './blob-store';
import { decodeUtf16, encodeUtf16, utf16Of } from './encoding';
import {
  contentKey,
  entrySha256,
  entrySize,
  permissionsOf,
  readEntry,
  sameEntry,
  storeBytes,
  withPermissions,
} from './entries';
import { mergeLines } from './line-merge';
import type { FileTree } from './tree';

/** A merge holds three versions in memory. */
export const MAX_MERGED_BYTES = 32 * 2 ** 20;

type Versions<T> = [base: T, ours: T, theirs: T];
type Place = { store: BlobStore; prefix: string };

/** Merges a text file by line, in whatever encoding it has. Undefined for a conflict, and for a binary file. */
export function mergeBytes(...versions: Versions<Buffer>): Buffer | undefined {
  const encoding = utf16Of(versions[0]);
  if (versions.some((bytes) => utf16Of(bytes) !== encoding || (encoding && bytes.length % 2 === 1)))
    return undefined;
  // Latin-1 takes each byte as it is, so it carries UTF-8 and every 8-bit encoding unchanged.
  const texts = versions.map((bytes) => (encoding ? decodeUtf16(bytes, encoding) : bytes.toString('latin1')));
  if (texts.some((text) => text.includes('\0'))) return undefined;
  const merged = mergeLines(...(texts as Versions<string>));
  if (merged === undefined) return undefined;
  return encoding ? encodeUtf16(merged, encoding) : Buffer.from(merged, 'latin1');
}

/** The side that differs from the base, unless both do, each in its own way. */
function changedSide<T>([base, ours, theirs]: Versions<T>, keyOf: (version: T) => unknown): T | undefined {
  if (keyOf(ours) === keyOf(base)) return theirs;
  return [keyOf(base), keyOf(ours)].includes(keyOf(theirs)) ? ours : undefined;
}

/** A file with both sides' changes to its lines and to its mode. Null if it is deleted, and undefined for a conflict. */
export async function mergeEntries(
  { store, prefix }: Place,
  ...versions: Versions<FileEntry | null>
): Promise<FileEntry | null | undefined> {
  const [base, ours, theirs] = versions;
  if (sameEntry(base, theirs) || sameEntry(ours, theirs)) return ours;
  if (sameEntry(base, ours)) return theirs;
  if (base?.type !== 'blob' || ours?.type !== 'blob' || theirs?.type !== 'blob') return undefined;
  const files: Versions<typeof base> = [base, ours, theirs];
  const withMode = changedSide(files, permissionsOf);
  if (!withMode) return undefined;
  let content: FileEntry | undefined = changedSide(files, entrySha256);
  if (!content && files.every(({ size }) => size <= MAX_MERGED_BYTES)) {
    const read = await Promise.all(files.map((entry) => readEntry(store, entry)));
    const merged = mergeBytes(...(read as Versions<Buffer>));
    content = merged && (await storeBytes(store, prefix, merged));
  }
  return content && withPermissions(content, permissionsOf(withMode));
}

/** Changes to an earlier version, as changes to `head`. One that conflicts stays as it is, for `mergeChanges` to set aside. */
export async function rebaseChanges(
  place: Place,
  head: FileTree,
  changes: FileChange[],
): Promise<FileChange[]> {
  const rebased: FileChange[] = [];
  // As in git, to move a file that the other side has moved or deleted is a conflict.
  const withdrawn = new Map(
    changes.flatMap(({ path, before, after }) =>
      before && !after && !head.get(path) ? [[contentKey(before), before] as const] : [],
    ),
  );
  for (const given of changes) {
    const before = head.get(given.path) ?? null;
    const source = !given.before && !before && given.after && withdrawn.get(contentKey(given.after));
    if (source && (source.type === 'link' || entrySize(source) > 0)) {
      rebased.push({ ...given, before: source });
      continue;
    }
    const after = await mergeEntries(place, given.before, given.after, before);
    rebased.push(after === undefined ? given : { path: given.path, before, after });
  }
  return rebased;
}
