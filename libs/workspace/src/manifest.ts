import { fileEntrySchema, FORMAT_VERSION, type FileEntry } from '@convoke/contracts';
import { z } from 'zod';
import type { BlobStore } from './blob-store';
import { sha256 } from './entries';

const manifestSchema = z.object({
  version: z.literal(FORMAT_VERSION),
  files: z.array(z.tuple([z.string(), fileEntrySchema])),
});

/** Stores a whole tree as one blob, and returns its key. */
export async function saveManifest(
  store: BlobStore,
  prefix: string,
  entries: Iterable<[string, FileEntry]>,
): Promise<string> {
  const files = [...entries].sort(([a], [b]) => (a < b ? -1 : 1));
  const json = JSON.stringify({ version: FORMAT_VERSION, files });
  const key = `${prefix}/manifests/${sha256(json)}`;
  await store.put(key, Buffer.from(json));
  return key;
}

export async function loadManifest(store: BlobStore, key: string | null): Promise<Map<string, FileEntry>> {
  return new Map(key ? manifestSchema.parse(JSON.parse((await store.get(key)).toString())).files : []);
}
