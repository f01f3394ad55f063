import { ARCHIVE_PREFIX, type Bus } from '@convoke/bus';
import { Problem, SYSTEM } from '@convoke/contracts';
import { collections, RUN_INDEX, SIGNATURES } from '@convoke/state';
import { blobsNamedBy, unlessMissing, type BlobStore, type StoredBlob } from '@convoke/workspace';
import { LRUCache } from 'lru-cache';
import { manifestsKeptBy } from '../conversations/kept-manifests';

const DAY_MS = 86_400_000;
/** What is left over goes the next day. */
const MAX_REMOVED = 1_000_000;
const WORKSPACE_BLOB = /^(team-[0-9a-f]+)\/([^/]+)\//;

/** Leaves this installation's name in the store, and returns the key that holds it. */
export async function signStore(bus: Bus, blobs: BlobStore): Promise<string> {
  const id = await bus.transact(SYSTEM, async (change) => {
    const known = await change.get(collections(SYSTEM));
    const { id } = known ?? { id: change.newId() };
    if (!known) change.put(collections(SYSTEM), { id, at_ms: change.now });
    return id;
  });
  await blobs.put(`${SIGNATURES}/${id}`, Buffer.from(id));
  return `${SIGNATURES}/${id}`;
}

/** Once a day, by whichever replica looks first. */
export async function collectBlobsIfDue(bus: Bus, blobs: BlobStore, signal: AbortSignal): Promise<void> {
  await signStore(bus, blobs);
  const due = await bus.transact(SYSTEM, async (change) => {
    const last = await change.require(collections(SYSTEM));
    if (change.now - last.at_ms < DAY_MS) return false;
    change.put(collections(SYSTEM), { ...last, at_ms: change.now });
    return true;
  });
  if (due)
    bus.options.log.info(
      { removed: await collectBlobs(bus, blobs, DAY_MS, signal) },
      'Collected unused blobs',
    );
}

/**
 * Removes the blobs that nothing refers to, and returns how many. No run is opened: whatever a run uses was put
 * after it began, or is named by a manifest that was. `graceMs` covers uploads before a run, and clocks that differ.
 */
export async function collectBlobs(
  bus: Bus,
  blobs: BlobStore,
  graceMs: number,
  signal?: AbortSignal,
): Promise<number> {
  // With a wrong REDIS_URL or a shared bucket, everything of the other installation would look unused.
  const own = await signStore(bus, blobs);
  for await (const { key } of blobs.list(SIGNATURES))
    if (key !== own)
      throw new Problem(
        'conflict',
        `Another installation has used this blob store. If it is gone, delete ${key} there.`,
      );
  const [oldest] = await bus.read.oldest(RUN_INDEX, 1);
  const settledMs = Date.now() - graceMs;
  const beforeEveryRunMs = oldest ? Date.parse(oldest.split(' ')[0] as string) - graceMs : settledMs;

  const namedBy = (manifest: string) => blobsNamedBy(blobs, manifest);
  const stored = new LRUCache<string, Set<string>>({
    max: 16,
    fetchMethod: async (space) => {
      const kept = await manifestsKeptBy(bus, space);
      return new Set([...kept, ...(await Promise.all(kept.map(namedBy))).flat()]);
    },
  });

  async function seemsUnused({ key, putAtMs }: StoredBlob): Promise<boolean> {
    if (putAtMs >= settledMs) return false;
    const [first, space = ''] = key.split('/');
    if (first === ARCHIVE_PREFIX) return (await bus.archives.keyOf(space)) !== key;
    const [, team, owner] = WORKSPACE_BLOB.exec(key) ?? [];
    if (!team || !owner) return false;
    if (owner !== 'shared' && !(await bus.read.exists(owner))) return true;
    return (
      putAtMs < beforeEveryRunMs && !(await stored.forceFetch(owner === 'shared' ? team : owner)).has(key)
    );
  }

  const unused = new Map<string, number>();
  const eachBlob = async (visit: (blob: StoredBlob) => Promise<void>) => {
    for await (const blob of blobs.list('')) {
      signal?.throwIfAborted();
      await visit(blob);
    }
  };
  await eachBlob(async (blob) => {
    if (unused.size < MAX_REMOVED && (await seemsUnused(blob))) unused.set(blob.key, blob.putAtMs);
  });
  if (unused.size === 0) return 0;
  // Only now, so that a run which began from a head that has since moved on is seen.
  if ([...unused].some(([key, putAtMs]) => putAtMs < beforeEveryRunMs && WORKSPACE_BLOB.test(key)))
    await eachBlob(async ({ key, putAtMs }) => {
      if (putAtMs < beforeEveryRunMs || !/\/manifests\/[0-9a-f]+$/.test(key)) return;
      // Retention may have deleted it since it was listed.
      for (const named of (await unlessMissing(namedBy(key))) ?? []) unused.delete(named);
    });
  let removed = 0;
  await eachBlob(async ({ key, putAtMs }) => {
    if (unused.get(key) !== putAtMs) return;
    await blobs.remove(key);
    removed++;
  });
  return removed;
}
