import { ARCHIVE_PREFIX, type Bus } from '@convoke/bus';
import { Problem, SYSTEM } from '@convoke/contracts';
import { Backups, collections, SIGNATURES } from '@convoke/domain/housekeeping';
import { RUN_INDEX } from '@convoke/domain/runs';
import { blobsNamedBy, unlessMissing, type BlobStore, type StoredBlob } from '@convoke/workspace';
import { LRUCache } from 'lru-cache';
import { manifestsKeptBy } from '../conversations/kept-manifests';

const DAY_MS = 86_400_000;
/** What is left over goes the next day. */
const MAX_UNUSED = 1_000_000;
const MANIFEST = /\/manifests\/[0-9a-f]+$/;
const WORKSPACE_BLOB = /^(team-[0-9a-f]+)\/([^/]+)\//;

/** Leaves this installation's name in the store, and returns the key that holds it. */
async function signStore(bus: Bus, blobs: BlobStore): Promise<string> {
  const id = await bus.transact(SYSTEM, async (change) => {
    const known = await change.get(collections(SYSTEM));
    const { id } = known ?? { id: change.newId() };
    if (!known) change.put(collections(SYSTEM), { id, at_ms: change.now });
    return id;
  });
  await blobs.put(`${SIGNATURES}/${id}`, Buffer.from(id));
  return `${SIGNATURES}/${id}`;
}

/** What a backup's Redis data names must stay where the backup will look for it. */
class BackupUnderWay extends Error {
  override message = 'A backup is being taken';
}

/** Once a day, by whichever replica looks first. After giving way to a backup, it goes on at the next look. */
export async function collectBlobsIfDue(bus: Bus, blobs: BlobStore, signal: AbortSignal): Promise<void> {
  await signStore(bus, blobs);
  const last = await bus.transact(SYSTEM, async (change) => {
    const record = await change.require(collections(SYSTEM));
    if (change.now - record.at_ms < DAY_MS) return null;
    change.put(collections(SYSTEM), { ...record, at_ms: change.now });
    return record;
  });
  if (!last) return;
  try {
    bus.options.log.info(
      { retired: await collectBlobs(bus, blobs, DAY_MS, signal) },
      'Collected unused blobs',
    );
  } catch (error) {
    if (!(error instanceof BackupUnderWay)) throw error;
    await bus.transact(SYSTEM, (change) => change.put(collections(SYSTEM), last));
  }
}

/**
 * Retires the blobs that nothing refers to, and returns how many. Any of them may come into use at this very moment,
 * so it can still be read. A later collection reinstates it, or deletes it if it has stayed unused for `graceMs`.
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
  const backups = new Backups(bus.redis, bus.keys.prefix);
  const unlessStopped = async () => {
    signal?.throwIfAborted();
    if (await backups.isRunning()) throw new BackupUnderWay();
  };
  await unlessStopped();
  const settledMs = Date.now() - graceMs;
  const { unused, stillUnused, usedAgain } = await survey(bus, blobs, graceMs, signal);

  for (const key of usedAgain) {
    await unlessStopped();
    await blobs.reinstate(key);
  }
  // These come first, as a blob may be in both lists, and retiring it relies on the retired copy.
  for (const { key, retiredAtMs = Infinity } of stillUnused.values()) {
    await unlessStopped();
    if (retiredAtMs < settledMs) await blobs.removeRetired(key);
  }
  for (const blob of unused.values()) {
    await unlessStopped();
    await blobs.retire(blob);
  }
  await blobs.removeDrafts(Date.now() - Math.max(graceMs, DAY_MS));
  return unused.size;
}

interface Survey {
  unused: Map<string, StoredBlob>;
  /** These two are retired. */
  stillUnused: Map<string, StoredBlob>;
  usedAgain: string[];
}

/**
 * No run is opened: whatever a run uses was put after it began, or is named by a manifest that was. `graceMs` covers
 * uploads before a run, and clocks that differ.
 */
async function survey(bus: Bus, blobs: BlobStore, graceMs: number, signal?: AbortSignal): Promise<Survey> {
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

  const found: Survey = { unused: new Map(), stillUnused: new Map(), usedAgain: [] };
  const { unused, stillUnused, usedAgain } = found;
  const listOf = (blob: StoredBlob) => (blob.retiredAtMs === undefined ? unused : stillUnused);
  const eachBlob = async (visit: (blob: StoredBlob) => Promise<void>) => {
    for await (const blob of blobs.list('', { retired: true })) {
      signal?.throwIfAborted();
      await visit(blob);
    }
  };
  await eachBlob(async (blob) => {
    const list = listOf(blob);
    if (list.size >= MAX_UNUSED) return;
    if (await seemsUnused(blob)) list.set(blob.key, blob);
    else if (list === stillUnused) usedAgain.push(blob.key);
  });
  // Only now, so that a run which began from a head that has since moved on is seen.
  if ([...unused.keys(), ...stillUnused.keys()].some((key) => WORKSPACE_BLOB.test(key)))
    await eachBlob(async (blob) => {
      const { key, putAtMs } = blob;
      if (putAtMs < beforeEveryRunMs || !MANIFEST.test(key) || listOf(blob).get(key)?.putAtMs === putAtMs)
        return;
      // Retention may have deleted it since it was listed.
      for (const named of (await unlessMissing(namedBy(key))) ?? []) {
        unused.delete(named);
        if (stillUnused.delete(named)) usedAgain.push(named);
      }
    });
  return found;
}
