import { isUtf8 } from 'node:buffer';
import type { FileChange, FileEntry } from '@convoke/contracts';
import { formatPatch, OMIT_HEADERS, structuredPatch } from 'diff';
import type { BlobStore } from './blob-store';
import { entrySize, isExecutable, readEntry } from './entries';

const MAX_COMPARED_BYTES = 8 * 2 ** 20;
/** Two long texts with little in common take quadratic time. After this, one is shown as replacing the other. */
const COMPARE_TIMEOUT_MS = 500;

/** Undefined for a file that is binary, or too large to compare by line. One that is absent is empty. */
export async function comparableText(store: BlobStore, entry: FileEntry | null): Promise<string | undefined> {
  if (!entry) return '';
  if (entrySize(entry) > MAX_COMPARED_BYTES) return undefined;
  const bytes = await readEntry(store, entry);
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}

const modeOf = (entry: FileEntry) =>
  entry.type === 'link' ? '120000' : isExecutable(entry) ? '100755' : '100644';

function modeLines({ before, after }: FileChange): string[] {
  if (!before || !after)
    return [`${after ? 'new' : 'deleted'} file mode ${modeOf((before ?? after) as FileEntry)}`];
  return modeOf(before) === modeOf(after) ? [] : [`old mode ${modeOf(before)}`, `new mode ${modeOf(after)}`];
}

function hunksBetween(old: string, fresh: string): string {
  const compare = (from: string, to: string) => structuredPatch('', '', from, to, '', '', { context: 3 });
  const patch = structuredPatch('', '', old, fresh, '', '', { context: 3, timeout: COMPARE_TIMEOUT_MS });
  if (patch) return formatPatch(patch, OMIT_HEADERS);
  const [removal, addition] = [compare(old, ''), compare('', fresh)];
  const [removed, added] = [removal.hunks[0], addition.hunks[0]];
  const whole = {
    oldStart: 1,
    oldLines: removed?.oldLines ?? 0,
    newStart: 1,
    newLines: added?.newLines ?? 0,
    lines: [...(removed?.lines ?? []), ...(added?.lines ?? [])],
  };
  return formatPatch({ ...removal, hunks: [whole] }, OMIT_HEADERS);
}

/** Each file's part of a unified diff, as git writes one, in the order of the paths. */
export async function* unifiedDiff(store: BlobStore, changes: FileChange[]): AsyncGenerator<string> {
  for (const change of changes.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    const { path, before, after } = change;
    const [old, fresh] = await Promise.all([comparableText(store, before), comparableText(store, after)]);
    const [from, to] = [before ? `a/${path}` : '/dev/null', after ? `b/${path}` : '/dev/null'];
    const head = [`diff --git a/${path} b/${path}`, ...modeLines(change)].join('\n');
    if (old === undefined || fresh === undefined) yield `${head}\nBinary files ${from} and ${to} differ\n`;
    else if (old === fresh) yield `${head}\n`;
    else yield `${head}\n--- ${from}\n+++ ${to}\n${hunksBetween(old, fresh)}`;
  }
}
