import type { FileEntry } from '@convoke/contracts';
import { entrySha256, type Files } from '@convoke/workspace';
import { LRUCache } from 'lru-cache';

const MAX_KEPT_BYTES = 128 * 2 ** 20;
const MAX_FILE_BYTES = 2 ** 20;
/** What a small buffer and its key cost beside the content. */
const OVERHEAD_BYTES = 400;
const IDLE_MS = 300_000;

const recent = new LRUCache<string, Buffer>({
  maxSize: MAX_KEPT_BYTES,
  maxEntrySize: MAX_FILE_BYTES,
  sizeCalculation: (bytes) => bytes.length + OVERHEAD_BYTES,
});
let idle: NodeJS.Timeout | undefined;

/** An agent searches the same files many times, and fetching them is nearly all that a search costs. */
export async function readRecent(files: Files, entry: FileEntry): Promise<Buffer> {
  const key = entry.type === 'blob' && entrySha256(entry);
  if (!key) return files.read(entry);
  idle = idle?.refresh() ?? setTimeout(() => recent.clear(), IDLE_MS).unref();
  const bytes = recent.get(key) ?? (await files.read(entry));
  recent.set(key, bytes);
  return bytes;
}
