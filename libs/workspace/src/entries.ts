import { createHash } from 'node:crypto';
import type { FileEntry } from '@convoke/contracts';
import type { BlobStore } from './blob-store';

export const sha256 = (bytes: Uint8Array | string): string =>
  createHash('sha256').update(bytes).digest('hex');

export async function storeBytes(
  store: BlobStore,
  prefix: string,
  bytes: Uint8Array,
  executable = false,
): Promise<FileEntry> {
  const blob = `${prefix}/${sha256(bytes)}`;
  await store.put(blob, bytes);
  return { type: 'blob', blob, size: bytes.length, ...(executable && { executable }) };
}

/** A link's bytes are its target. */
export function readEntry(store: BlobStore, entry: FileEntry): Promise<Buffer> {
  if (entry.type === 'blob') return store.get(entry.blob);
  return Promise.resolve(Buffer.from(entry.type === 'text' ? entry.text : entry.target));
}

export const entrySize = (entry: FileEntry): number =>
  entry.type === 'blob' ? entry.size : entry.type === 'text' ? Buffer.byteLength(entry.text) : 0;

export const entrySha256 = (entry: FileEntry): string | null =>
  entry.type === 'blob' ? entry.blob.slice(-64) : entry.type === 'text' ? sha256(entry.text) : null;

/** The same for a file before and after a move. */
export const contentKey = (entry: FileEntry): string =>
  entry.type === 'link' ? `-> ${entry.target}` : (entrySha256(entry) as string);

export const isExecutable = (entry: FileEntry | null | undefined): boolean =>
  entry?.type === 'blob' && entry.executable === true;

export const permissionsOf = (entry: FileEntry | null | undefined): number =>
  (entry?.type === 'blob' ? entry.mode : undefined) ?? (isExecutable(entry) ? 0o755 : 0o644);

/** Only a stored file has permissions. Its owner can always read it. */
export function withPermissions(entry: FileEntry, permissions: number): FileEntry {
  const mode = (permissions & 0o777) | 0o400;
  if (entry.type !== 'blob' || mode === permissionsOf(entry)) return entry;
  const isUsual = mode === 0o644 || mode === 0o755;
  return { ...entry, executable: Boolean(mode & 0o100) || undefined, mode: isUsual ? undefined : mode };
}

/** Compares what a command would see, not where it is stored or who made it. */
export function sameEntry(a: FileEntry | null | undefined, b: FileEntry | null | undefined): boolean {
  if (!a || !b) return !a && !b;
  if (a.type === 'link' || b.type === 'link')
    return a.type === 'link' && b.type === 'link' && a.target === b.target;
  return a === b || (entrySha256(a) === entrySha256(b) && permissionsOf(a) === permissionsOf(b));
}
