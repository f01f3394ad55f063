import { gzipSync } from 'node:zlib';
import { dumpPartition, type Bus } from '@convoke/bus';
import { FORMAT_VERSION, Problem } from '@convoke/contracts';
import type { Settings } from '@convoke/platform';
import { megabytes, openBlobStore, sha256 } from '@convoke/workspace';
import { count, say } from '../terminal/output';
import { copyBlobs, isInstalled, MANIFEST, printOf, Vault, withBus, type Manifest } from './stores';

/** Redis answers nobody while it dumps a partition. */
const MAX_REDIS_BYTES = 2 ** 30;
const KEYS_IN_PART = 2000;

async function dump(
  { redis, keys, read }: Bus,
  vault: Vault,
): Promise<Pick<Manifest, 'partitions' | 'parts'>> {
  if ((await read.memory()).used > MAX_REDIS_BYTES)
    throw new Problem(
      'too_large',
      `Redis holds over ${megabytes(MAX_REDIS_BYTES)}. Use its own snapshots, and then copy the files.`,
    );
  const parts: Manifest['parts'] = [];
  for (const partition of keys.allPartitions) {
    const dumped = await dumpPartition(redis, keys, partition);
    for (let from = 0; from < dumped.length; from += KEYS_IN_PART) {
      const bytes = gzipSync(JSON.stringify(dumped.slice(from, from + KEYS_IN_PART)));
      const name = `redis/${parts.length}.json.gz`;
      // A store keeps what a key already holds, and a backup that broke off may have left one.
      await vault.store.remove(vault.key(name));
      await vault.store.put(vault.key(name), bytes);
      parts.push({ partition, name, sha256: sha256(bytes) });
    }
  }
  return { partitions: keys.partitions, parts };
}

/** Redis comes first: a blob is stored before anything refers to it, so the files then hold all that the dump names. */
export async function backUp(settings: Settings, place: string, withFiles: boolean): Promise<void> {
  const vault = new Vault(place, settings);
  if (await vault.manifest())
    throw new Problem('conflict', `${place} already holds a backup. Name a new place.`);
  if (!(await isInstalled(settings)))
    throw new Problem(
      'not_found',
      'There is nothing to back up here. Check CONVOKE_HOME, or REDIS_URL and CONVOKE_REDIS_PREFIX.',
    );
  await vault.store.check();

  const manifest: Manifest = {
    format: 'convoke-backup',
    version: FORMAT_VERSION,
    taken_at: new Date().toISOString(),
    key_print: printOf(settings),
    ...(await withBus(settings, (bus) => dump(bus, vault))),
    files: withFiles
      ? await copyBlobs(openBlobStore(settings.blobStore), '', vault.store, (key) =>
          vault.key(`files/${key}`),
        )
      : null,
  };
  await vault.store.put(vault.key(MANIFEST), Buffer.from(JSON.stringify(manifest, null, 2)));
  say(`Wrote Redis's data and ${count(manifest.files ?? 0, 'file')} to ${place}.`);
  say(
    `Keep ${process.env.CONVOKE_SECRET_KEY ? 'CONVOKE_SECRET_KEY' : `${settings.home}/secret-key`} too, apart from it: stored credentials need it.`,
  );
}
