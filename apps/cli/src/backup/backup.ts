import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { bytesOfDumped, dumpPartition, type Bus, type DumpedKey } from '@convoke/bus';
import { plural, Problem } from '@convoke/contracts';
import type { Settings } from '@convoke/platform';
import { openBlobStore, sha256 } from '@convoke/workspace';
import { say } from '../terminal/output';
import { recordingBackup } from './status';
import {
  BACKUP_VERSION,
  copyBlobs,
  isInstalled,
  MANIFEST,
  printOf,
  Vault,
  withBus,
  type Manifest,
} from './stores';

const PART_BYTES = 2 * 2 ** 20;
const STEPS_IN_PART = 10_000;

async function* inParts(pages: AsyncIterable<DumpedKey[]>): AsyncGenerator<DumpedKey[]> {
  let part: DumpedKey[] = [];
  let bytes = 0;
  for await (const page of pages)
    for (const step of page) {
      part.push(step);
      if ((bytes += bytesOfDumped(step)) < PART_BYTES && part.length < STEPS_IN_PART) continue;
      yield part;
      [part, bytes] = [[], 0];
    }
  if (part.length > 0) yield part;
}

async function dump({ redis, keys }: Bus, vault: Vault): Promise<Pick<Manifest, 'partitions' | 'parts'>> {
  const parts: Manifest['parts'] = [];
  for (const partition of keys.allPartitions)
    for await (const steps of inParts(dumpPartition(redis, keys, partition))) {
      const bytes = gzipSync(JSON.stringify(steps), { level: 1 });
      const name = `redis/${parts.length}.json.gz`;
      // A store keeps what a key already holds, and a backup that broke off may have left one.
      await vault.store.remove(vault.key(name));
      await vault.store.put(vault.key(name), bytes);
      parts.push({ partition, name, sha256: sha256(bytes) });
    }
  return { partitions: keys.partitions, parts };
}

/** Redis comes first: a blob is stored before anything refers to it, so the files then hold all that the dump names. */
async function write(settings: Settings, place: string, withFiles: boolean): Promise<Manifest> {
  const vault = new Vault(place, settings);
  const refuseIfTaken = async () => {
    if (await vault.manifest())
      throw new Problem('conflict', `${place} already holds a backup. Name a new place.`);
  };
  await refuseIfTaken();
  await vault.store.check();

  const manifest: Manifest = {
    format: 'convoke-backup',
    version: BACKUP_VERSION,
    taken_at: new Date().toISOString(),
    key_print: printOf(settings),
    ...(await withBus(settings, (bus) => dump(bus, vault))),
    files: null,
  };
  if (withFiles) {
    await copyBlobs(openBlobStore(settings.blobStore), '', vault.store, (key) => vault.key(`files/${key}`));
    manifest.files = await vault.countFiles();
  }
  for (const part of manifest.parts) await vault.read(part);
  await refuseIfTaken();
  await vault.store.putStream(
    vault.key(MANIFEST),
    Readable.from([Buffer.from(JSON.stringify(manifest, null, 2))]),
  );
  return manifest;
}

export async function backUp(settings: Settings, place: string, withFiles: boolean): Promise<void> {
  if (!(await isInstalled(settings)))
    throw new Problem(
      'not_found',
      'There is nothing to back up here. Check CONVOKE_HOME, or REDIS_URL and CONVOKE_REDIS_PREFIX.',
    );
  const { files } = await recordingBackup(settings, () => write(settings, place, withFiles));
  say(`Wrote Redis's data and ${plural(files ?? 0, 'file')} to ${place}.`);
  say(
    `Keep ${process.env.CONVOKE_SECRET_KEY ? 'CONVOKE_SECRET_KEY' : `${settings.home}/secret-key`} too, apart from it: stored credentials need it.`,
  );
}
