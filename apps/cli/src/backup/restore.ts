import { gunzipSync } from 'node:zlib';
import { ARCHIVE_PREFIX, Keys, openFormat, restorePartition, type Bus, type DumpedKey } from '@convoke/bus';
import { messageOf, plural, Problem, SYSTEM } from '@convoke/contracts';
import { collections } from '@convoke/domain/housekeeping';
import type { Settings } from '@convoke/platform';
import { openBlobStore } from '@convoke/workspace';
import { pauseIfRunning } from '../server/set-back-runs';
import { CONVOKE, say } from '../terminal/output';
import {
  copyBlobs,
  howMany,
  isInstalled,
  MANIFEST,
  printOf,
  Vault,
  withBus,
  withRedis,
  type Manifest,
} from './stores';

const ARCHIVABLE = /^(run|conversation)-[0-9a-f]+$/;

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

  if (manifest.files !== null) {
    const from = vault.key('files');
    const copied = await copyBlobs(vault.store, from, openBlobStore(settings.blobStore), (key) =>
      key.slice(from.length + 1),
    );
    if (copied < manifest.files)
      throw vault.damaged(`it has ${copied} of its ${plural(manifest.files, 'file')}`);
  }

  const keys = new Keys(settings.values.CONVOKE_REDIS_PREFIX, manifest.partitions);

  for (const part of manifest.parts) {
    const dumped = await stepsIn(vault, part);
    await withRedis(settings, (redis) => restorePartition(redis, keys, part.partition, dumped)).catch(
      (error: unknown) => {
        throw new Problem(
          'unavailable',
          `Redis refused the backup: ${messageOf(error)}. It must be of the same kind as the one that was backed up, and no older.`,
        );
      },
    );
  }

  const { paused, lost } = await withBus(settings, (bus) => settle(bus, vault, manifest), keys);
  await withRedis(settings, (redis) => openFormat(redis, keys.prefix, keys.partitions));
  say(`Restored the backup of ${manifest.taken_at}.`);
  if (lost > 0)
    say(
      `warning: Left out ${lost} of the finished runs and conversations, whose archives are not among the files.`,
    );
  if (paused > 0)
    say(
      `Paused ${plural(paused, 'live run')}. What they did after the backup they would do again: look, then \`${CONVOKE} resume\` or cancel each.`,
    );
  if (manifest.key_print !== printOf(settings))
    say(
      'warning: CONVOKE_SECRET_KEY is not the one of the backup. Set that one, or apply each team and channel with a stored credential again.',
    );
}

const stepsIn = async (vault: Vault, part: Manifest['parts'][number]) =>
  JSON.parse(gunzipSync(await vault.read(part)).toString()) as DumpedKey[];

/** One may come more than once. */
async function* spacesIn(vault: Vault, { parts }: Manifest): AsyncGenerator<string> {
  for (const part of parts)
    yield* new Set((await stepsIn(vault, part)).flatMap(([name]) => (ARCHIVABLE.test(name) ? [name] : [])));
}

async function settle(bus: Bus, vault: Vault, manifest: Manifest): Promise<{ paused: number; lost: number }> {
  // Under the original's name, a copy that shared its bucket would collect the original's newer files.
  await bus.transact(SYSTEM, (change) => change.delete(collections(SYSTEM)));
  const reason = `Restored from a backup of ${manifest.taken_at}. What it did after that would be done again.`;
  let paused = 0;
  const lost = await howMany(spacesIn(vault, manifest), async (id) => {
    if (await pauseIfRunning(bus, id, reason)) paused++;
    return dropIfLost(bus, id);
  });
  return { paused, lost };
}

/** Retention goes on deleting archives while a backup is taken. */
async function dropIfLost({ archives, options }: Bus, id: string): Promise<boolean> {
  if (!(await archives.keyOf(id))) return false;
  const stored = new Set<string>();
  for await (const { key } of options.blobs.list(`${ARCHIVE_PREFIX}/${id}`, { retired: true }))
    stored.add(key);
  return archives.dropIfLost(id, stored);
}
