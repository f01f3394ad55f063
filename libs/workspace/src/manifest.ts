import { isDeepStrictEqual, promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { fileEntrySchema, type FileEntry, type FileWrite } from '@convoke/contracts';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { BlobStore } from './blob-store';
import { sha256 } from './entries';
import { unlessMissing } from './unless-missing';

type Entries = Map<string, FileEntry>;

/** The part of a manifest under `from` appears under `at`. Both are empty or end in a slash. */
const layerSchema = z.object({ manifest: z.string(), from: z.string(), at: z.string() });
export type Layer = z.infer<typeof layerSchema>;

/** Version 1 is a whole tree, in plain JSON. Version 2 is gzipped, and holds what differs from its layers. */
const manifestSchema = z.object({
  version: z.literal([1, 2]),
  generation: z.number().default(0),
  layers: z.array(layerSchema).default([]),
  files: z.array(z.tuple([z.string(), fileEntrySchema.nullable()])),
});

/**
 * Most generations rest on the one before, every 16th on the one 16 before, every 256th on the one 256 before, and
 * so on. For each hexadecimal digit of the generation, a change is thus stored once and a read takes up to 15 blobs.
 */
const STRIDE = 16;
const CACHE_BYTES = 16 * 2 ** 20;

/** How many generations before this one, counted from 1, is the one that it rests on. */
export const strideOf = (generation: number): number =>
  generation % STRIDE === 0 ? STRIDE * strideOf(generation / STRIDE) : 1;

/** Manifests that others rest on. One that is asked for itself is always read, so that its loss is seen. */
const caches = new WeakMap<BlobStore, LRUCache<string, Buffer>>();

function getLayer(store: BlobStore, key: string): Promise<Buffer> {
  const cache =
    caches.get(store) ??
    new LRUCache<string, Buffer>({
      maxSize: CACHE_BYTES,
      sizeCalculation: (bytes, name) => bytes.length + name.length,
      ignoreFetchAbort: true,
      fetchMethod: (name) => store.get(name),
    });
  caches.set(store, cache);
  return cache.forceFetch(key);
}

async function parse(bytes: Buffer): Promise<z.infer<typeof manifestSchema>> {
  const json = bytes.toString('latin1', 0, 1) === '{' ? bytes : await promisify(gunzip)(bytes);
  return manifestSchema.parse(JSON.parse(json.toString()));
}

const byPath = <T>(entries: Iterable<[string, T]>) => [...entries].sort(([a], [b]) => (a < b ? -1 : 1));
export const wholeOf = (manifest: string): Layer => ({ manifest, from: '', at: '' });

export function movedEntries(entries: Iterable<[string, FileEntry]>, from: string, to: string): Entries {
  return new Map(
    [...entries].flatMap(([path, entry]) =>
      path.startsWith(from) ? [[to + path.slice(from.length), entry] as const] : [],
    ),
  );
}

/** `used` gathers the key of each manifest that is read. */
async function loadLayers(store: BlobStore, layers: Layer[], used: string[] = []): Promise<Entries> {
  let all: Entries | undefined;
  for (const { manifest, from, at } of layers) {
    used.push(manifest);
    const own = await resolve(store, await getLayer(store, manifest), used);
    const shown = from || at ? movedEntries(own, from, at) : own;
    all = all ? new Map([...all, ...shown]) : shown;
  }
  return all ?? new Map();
}

async function resolve(store: BlobStore, bytes: Buffer, used: string[] = []): Promise<Entries> {
  const { layers, files } = await parse(bytes);
  const entries = await loadLayers(store, layers, used);
  for (const [path, entry] of files) {
    if (entry) entries.set(path, entry);
    else entries.delete(path);
  }
  return entries;
}

/** In the order of their paths. */
export async function loadManifest(store: BlobStore, key: string | null): Promise<Entries> {
  return new Map(key ? byPath(await resolve(store, await store.get(key))) : []);
}

/** Every other blob that a manifest needs: the manifests that it rests on, and its files. */
export async function blobsNamedBy(store: BlobStore, key: string): Promise<string[]> {
  const named: string[] = [];
  const entries = await resolve(store, await store.get(key), named);
  for (const entry of entries.values()) if (entry.type === 'blob') named.push(entry.blob);
  return named;
}

async function put(store: BlobStore, prefix: string, bytes: Buffer): Promise<string> {
  const key = `${prefix}/manifests/${sha256(bytes)}`;
  await store.put(key, bytes);
  return key;
}

/** Stores a whole tree as one blob, and returns its key. */
export function saveManifest(
  store: BlobStore,
  prefix: string,
  entries: Iterable<[string, FileEntry]>,
): Promise<string> {
  return put(store, prefix, Buffer.from(JSON.stringify({ version: 1, files: byPath(entries) })));
}

/** Stores only how a tree differs from some layers, unless that is no less than the tree. */
export async function saveManifestOver(
  store: BlobStore,
  prefix: string,
  entries: Entries,
  layers: Layer[],
  generation = 0,
): Promise<string> {
  const under = await loadLayers(store, layers);
  const writes: FileWrite[] = [
    ...[...entries].filter(([path, entry]) => !isDeepStrictEqual(entry, under.get(path))),
    ...[...under.keys()].flatMap((path): FileWrite[] => (entries.has(path) ? [] : [[path, null]])),
  ];
  if (writes.length >= entries.size) return saveManifest(store, prefix, entries);
  const json = JSON.stringify({ version: 2, generation, layers, files: byPath(writes) });
  return put(store, prefix, await promisify(gzip)(json));
}

/** Stores the next generation of a tree that changes a little at a time, at the cost of what changed. */
export async function saveNextManifest(
  store: BlobStore,
  prefix: string,
  entries: Entries,
  previous: string | null | undefined,
): Promise<string> {
  // What lies under another prefix can be deleted apart from this one.
  if (!previous?.startsWith(`${prefix}/manifests/`)) return saveManifest(store, prefix, entries);
  const last = await unlessMissing(store.get(previous));
  if (!last) return saveManifest(store, prefix, entries);
  let [key, parent] = [previous, await parse(last)];
  const generation = parent.generation + 1;
  const stride = strideOf(generation);
  while (parent.generation > generation - stride && parent.layers[0]) {
    key = parent.layers[0].manifest;
    parent = await parse(await getLayer(store, key));
  }
  return saveManifestOver(store, prefix, entries, [wholeOf(key)], generation);
}
