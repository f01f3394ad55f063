import { resolve } from 'node:path';
import { Bus, connectFirst, Keys, SILENT_LOG } from '@convoke/bus';
import { messageOf, Problem } from '@convoke/contracts';
import { SIGNATURES } from '@convoke/domain/housekeeping';
import { updateLists } from '@convoke/domain/lists';
import { Settings } from '@convoke/platform';
import { openBlobStore, sha256, unlessMissing, wholeIfSmall, type BlobStore } from '@convoke/workspace';
import pLimit from 'p-limit';
import { pMapIterable } from 'p-map';
import { z } from 'zod';
import { usesRemoteServer } from '../client/connection';
import { Home } from '../home';
import { holdServer, Registration, runningServer } from '../server/registry';
import { ownRedis, serviceEnv } from '../server/services';
import { say } from '../terminal/output';

const CONCURRENCY = 8;
/** Version 1 has only keys that are dumped whole, each once. */
export const BACKUP_VERSION = 2;
export const MANIFEST = 'backup.json';

/** Written last, so a backup that has one is whole. */
export const manifestSchema = z.object({
  format: z.literal('convoke-backup'),
  version: z.number().int(),
  taken_at: z.string(),
  partitions: z.number().int().positive(),
  /** Gzipped JSON under `redis/`. */
  parts: z.array(z.object({ partition: z.number().int(), name: z.string(), sha256: z.string() })),
  /** How many lie under `files/`; null if they were left out. */
  files: z.number().nullable(),
  /** Tells whether a CONVOKE_SECRET_KEY is the one that sealed its credentials. */
  key_print: z.string(),
});
export type Manifest = z.infer<typeof manifestSchema>;

export const printOf = ({ values }: Settings): string =>
  sha256(`backup ${values.CONVOKE_SECRET_KEY}`).slice(0, 8);

/** A backup's place: a folder, or a prefix in a bucket. */
export class Vault {
  readonly store: BlobStore;
  private readonly prefix: string = '';

  constructor(
    readonly place: string,
    settings: Settings,
  ) {
    const own = settings.blobStore;
    const [, bucket, prefix = ''] = /^s3:\/\/([^/]+)\/?(.*?)\/*$/i.exec(place) ?? [];
    const folder = resolve(place);
    // Whatever lies among Convoke's own files, and is not in use, is collected.
    if (bucket ? bucket === own.s3?.bucket : `${folder}/`.startsWith(`${own.folder}/`))
      throw new Problem('invalid', `${place} is where Convoke keeps its files. Keep backups somewhere else.`);
    this.store = openBlobStore({ folder, s3: bucket ? settings.s3For(bucket) : undefined });
    if (prefix) this.prefix = `${prefix}/`;
  }

  key = (name: string): string => this.prefix + name;

  async manifest(): Promise<Manifest | undefined> {
    const bytes = await unlessMissing(this.store.get(this.key(MANIFEST)));
    if (!bytes) return undefined;
    let manifest: Manifest;
    try {
      manifest = manifestSchema.parse(JSON.parse(new TextDecoder().decode(bytes)));
    } catch (error) {
      throw new Problem('invalid', `${MANIFEST} in ${this.place} is damaged: ${messageOf(error)}`);
    }
    if (manifest.version > BACKUP_VERSION)
      throw new Problem('invalid', `${this.place} was written by a later Convoke. Upgrade this one.`);
    return manifest;
  }

  damaged = (what: string) => new Problem('invalid', `The backup in ${this.place} is damaged: ${what}.`);

  async read({ name, sha256: written }: Manifest['parts'][number]): Promise<Buffer> {
    const bytes = await unlessMissing(this.store.get(this.key(name)));
    if (!bytes || sha256(bytes) !== written) throw this.damaged(`${name} is missing or has changed`);
    return bytes;
  }

  countFiles = (): Promise<number> => howMany(this.store.list(this.key('files')), () => true);
}

/** How many pass the test. Unlike `pMap`, it keeps nothing of each. */
export async function howMany<T>(
  all: AsyncIterable<T>,
  passes: (each: T) => boolean | Promise<boolean>,
): Promise<number> {
  let passed = 0;
  for await (const result of pMapIterable(all, passes, { concurrency: CONCURRENCY })) if (result) passed++;
  return passed;
}

/** Returns how many were copied. One that is deleted meanwhile is passed over, and so is the store's signature. */
export function copyBlobs(
  from: BlobStore,
  under: string,
  to: BlobStore,
  rename: (key: string) => string,
): Promise<number> {
  const oneAtATime = pLimit(1);
  /** A large one is opened again in its turn, as a server hangs up on a reader that waits. */
  async function copy(key: string, inTurn = false): Promise<boolean> {
    const stream = await unlessMissing(from.stream(key));
    if (!stream) return false;
    try {
      const content = await wholeIfSmall(stream);
      if (Buffer.isBuffer(content)) await to.put(rename(key), content);
      else if (inTurn) await to.putStream(rename(key), content);
      else return oneAtATime(() => copy(key, true));
      return true;
    } finally {
      stream.destroy();
    }
  }
  // A retired blob may be in use again.
  return howMany(
    from.list(under, { retired: true }),
    ({ key }) => !key.startsWith(`${SIGNATURES}/`) && copy(key),
  );
}

/** Lends `work` the installation's settings. Its Redis is the user's, the running server's, or the home's own, started for this. */
export async function withInstallation(work: (settings: Settings) => Promise<void>): Promise<void> {
  const home = new Home();
  const at = (REDIS_URL: string | undefined) => work(new Settings(serviceEnv(home, { REDIS_URL })));
  if (process.env.REDIS_URL) return at(process.env.REDIS_URL);
  if (usesRemoteServer())
    throw new Problem(
      'invalid',
      "This needs the stores themselves, not CONVOKE_URL. Run it with the services' REDIS_URL and S3 settings.",
    );

  const registration = await Registration.elect(home, 'a backup or a restore');
  if (!registration) {
    const held = await holdServer(home);
    const url = (await runningServer(home))?.redis_url;
    if (!url) await held?.leave();
    if (!url)
      throw new Problem('conflict', `Another command is using ${home.path}. Try again when it has ended.`);
    return at(url).finally(() => held?.leave());
  }
  const redis = await (await ownRedis(home, say))?.();
  try {
    await at(redis?.url);
  } finally {
    await redis?.stop();
    registration.withdraw();
  }
}

export async function withRedis<T>(
  { values }: Settings,
  work: (redis: Bus['redis']) => Promise<T>,
): Promise<T> {
  const redis = await connectFirst(values.REDIS_URL, SILENT_LOG);
  return work(redis).finally(() => redis.disconnect());
}

export const isInstalled = (settings: Settings): Promise<boolean> =>
  withRedis(
    settings,
    async (redis) => (await redis.exists(Keys.format(settings.values.CONVOKE_REDIS_PREFIX))) === 1,
  );

export async function withBus<T>(
  settings: Settings,
  work: (bus: Bus) => Promise<T>,
  restoring?: Keys,
): Promise<T> {
  const options = {
    url: settings.values.REDIS_URL,
    prefix: settings.values.CONVOKE_REDIS_PREFIX,
    service: 'manager',
    attachedOnly: false,
    blobs: openBlobStore(settings.blobStore),
    log: SILENT_LOG,
    derive: updateLists,
  } as const;
  const bus = await Bus.open(options, restoring);
  return work(bus).finally(() => bus.close());
}
