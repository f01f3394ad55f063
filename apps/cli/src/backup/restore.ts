import { gunzipSync } from 'node:zlib';
import { ARCHIVE_PREFIX, Keys, openFormat, restorePartition, type Bus, type DumpedKey } from '@convoke/bus';
import { messageOf, Problem, SYSTEM } from '@convoke/contracts';
import type { Settings } from '@convoke/platform';
import { collections, runs } from '@convoke/state';
import { openBlobStore, sha256, unlessMissing } from '@convoke/workspace';
import pMap from 'p-map';
import { CONVOKE, count, say } from '../terminal/output';
import { copyBlobs, isInstalled, MANIFEST, printOf, Vault, withBus, withRedis } from './stores';

const ARCHIVABLE = /^(run|conversation)-[0-9a-f]+$/;
const CONCURRENCY = { concurrency: 32 };

/** An installation exists once it has its format key, and that comes last. So a restore that broke off can be run again. */
export async function restore(settings: Settings, place: string): Promise<void> {
  const vault = new Vault(place, settings);
  const manifest = await vault.manifest();
  if (!manifest)
    throw new Problem(
      'not_found',
      `${place} has no ${MANIFEST}: it is no backup, or one that was cut short.`,
    );
  if (await isInstalled(settings))
    throw new Problem(
      'conflict',
      'Convoke already has data here. Restore into a new CONVOKE_HOME, Redis or CONVOKE_REDIS_PREFIX.',
    );
  const damaged = (what: string) => new Problem('invalid', `The backup in ${place} is damaged: ${what}.`);

  if (manifest.files !== null) {
    const from = vault.key('files');
    const copied = await copyBlobs(vault.store, from, openBlobStore(settings.blobStore), (key) =>
      key.slice(from.length + 1),
    );
    if (copied < manifest.files) throw damaged(`it has ${copied} of its ${count(manifest.files, 'file')}`);
  }

  const keys = new Keys(settings.values.CONVOKE_REDIS_PREFIX, manifest.partitions);

  const ids: string[] = [];
  for (const part of manifest.parts) {
    const bytes = await unlessMissing(vault.store.get(vault.key(part.name)));
    if (!bytes || sha256(bytes) !== part.sha256) throw damaged(`${part.name} is missing or has changed`);
    const dumped = JSON.parse(gunzipSync(bytes).toString()) as DumpedKey[];
    await withRedis(settings, (redis) => restorePartition(redis, keys, part.partition, dumped)).catch(
      (error: unknown) => {
        throw new Problem(
          'unavailable',
          `Redis refused the backup: ${messageOf(error)}. It must be of the same kind as the one that was backed up, and no older.`,
        );
      },
    );
    ids.push(...dumped.flatMap(([name]) => (ARCHIVABLE.test(name) ? [name] : [])));
  }

  const { paused, lost } = await withBus(settings, (bus) => settle(bus, ids, manifest.taken_at), keys);
  await withRedis(settings, (redis) => openFormat(redis, keys.prefix, keys.partitions));
  say(`Restored the backup of ${manifest.taken_at}.`);
  if (lost > 0)
    say(
      `warning: Left out ${lost} of the finished runs and conversations, whose archives are not among the files.`,
    );
  if (paused > 0)
    say(
      `Paused ${count(paused, 'live run')}. What they did after the backup they would do again: look, then \`${CONVOKE} resume\` or cancel each.`,
    );
  if (manifest.key_print !== printOf(settings))
    say(
      'warning: CONVOKE_SECRET_KEY is not the one of the backup. Set that one, or apply each team and channel with a stored credential again.',
    );
}

async function settle(bus: Bus, ids: string[], takenAt: string): Promise<{ paused: number; lost: number }> {
  // Under the original's name, a copy that shared its bucket would collect the original's newer files.
  await bus.transact(SYSTEM, (change) => change.delete(collections(SYSTEM)));
  // Retention goes on deleting archives while a backup is taken.
  const stored = new Set<string>();
  for await (const { key } of bus.options.blobs.list(ARCHIVE_PREFIX)) stored.add(key);
  const howMany = async (act: (id: string) => Promise<boolean>) =>
    (await pMap(ids, act, CONCURRENCY)).filter(Boolean).length;
  return {
    lost: await howMany((id) => bus.archives.dropIfLost(id, stored)),
    paused: await howMany((id) => pause(bus, id, takenAt)),
  };
}

async function pause(bus: Bus, id: string, takenAt: string): Promise<boolean> {
  // An archived run has ended, and reading it would fetch its archive.
  if (await bus.archives.keyOf(id)) return false;
  return bus.transact(id, async (change) => {
    const run = await change.get(runs(id));
    if (run?.status !== 'running') return false;
    const reason = `Restored from a backup of ${takenAt}. What it did after that would be done again.`;
    change.put(runs(id), { ...run, status: 'paused', reason });
    change.emit('run.paused', { by: null, reason });
    return true;
  });
}
