import { isUtf8 } from 'node:buffer';
import type { FileChange, FileEntry } from '@convoke/contracts';
import { formatPatch, OMIT_HEADERS, structuredPatch, type StructuredPatch } from 'diff';
import { binaryPatch } from './binary-patch';
import type { BlobStore } from './blob-store';
import { entrySha256, entrySize, isExecutable, readEntry } from './entries';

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

export function patchBetween(old: string, fresh: string, context = 3): StructuredPatch {
  const compare = (from: string, to: string) => structuredPatch('', '', from, to, '', '', { context });
  const patch = structuredPatch('', '', old, fresh, '', '', { context, timeout: COMPARE_TIMEOUT_MS });
  if (patch) return patch;
  const [removal, addition] = [compare(old, ''), compare('', fresh)];
  const [removed, added] = [removal.hunks[0], addition.hunks[0]];
  const whole = {
    oldStart: 1,
    oldLines: removed?.oldLines ?? 0,
    newStart: 1,
    newLines: added?.newLines ?? 0,
    lines: [...(removed?.lines ?? []), ...(added?.lines ?? [])],
  };
  return { ...removal, hunks: [whole] };
}

/** Git reads a name with a quote or a backslash only in quotes. No path has a control character. */
const quoted = (name: string) => (/["\\]/.test(name) ? JSON.stringify(name) : name);
/** A tab shows where a name with spaces ends. */
const ended = (name: string) => (name.includes(' ') ? `${name}\t` : name);

/** To git, a file that becomes a link, or a link that becomes a file, is one deletion and one addition. */
const byType = (change: FileChange): FileChange[] =>
  change.before && change.after && (change.before.type === 'link') !== (change.after.type === 'link')
    ? [
        { ...change, after: null },
        { ...change, before: null },
      ]
    : [change];

/**
 * Each file's part of a unified diff, as git writes one, in the order of the paths. With `binary`, it holds the
 * content of files that are not compared by line, so that `git apply` can write those too.
 */
export async function* unifiedDiff(
  store: BlobStore,
  changes: FileChange[],
  { binary = false } = {},
): AsyncGenerator<string> {
  for (const change of changes.toSorted((a, b) => (a.path < b.path ? -1 : 1)).flatMap(byType)) {
    const { path, before, after } = change;
    const [a, b] = [quoted(`a/${path}`), quoted(`b/${path}`)];
    const head = [`diff --git ${a} ${b}`, ...modeLines(change)].join('\n');
    if (before && after && before.type !== 'link' && entrySha256(before) === entrySha256(after)) {
      // Of a file's mode, git knows only whether it is executable.
      if (modeOf(before) !== modeOf(after)) yield `${head}\n`;
      continue;
    }
    const [old, fresh] = await Promise.all([comparableText(store, before), comparableText(store, after)]);
    const [from, to] = [before ? a : '/dev/null', after ? b : '/dev/null'];
    if (old !== undefined && fresh !== undefined)
      yield old === fresh
        ? `${head}\n`
        : `${head}\n--- ${ended(from)}\n+++ ${ended(to)}\n${formatPatch(patchBetween(old, fresh), OMIT_HEADERS)}`;
    else if (binary) yield* binaryPatch(store, head, change);
    else yield `${head}\nBinary files ${from} and ${to} differ\n`;
  }
}
