import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, Problem } from '@convoke/contracts';
import { BACKUP_LEASE_MS, Backups, CUT_OFF, type BackupStatus } from '@convoke/domain/housekeeping';
import { Settings } from '@convoke/platform';
import type { Home } from '../home';
import { runningServer } from '../server/registry';
import { serviceEnv } from '../server/services';
import { withRedis } from './stores';

/** A home's own Redis runs only at times, so `doctor` has a copy of the status here. */
const COPY = 'last-backup.json';
const LOOK_EVERY_MS = 500;
/** A daily backup, with time for it to run. The shipped alert has the same. */
const STALE_HOURS = 26;

async function keepCopy({ home }: Settings, status: BackupStatus): Promise<void> {
  if (process.env.REDIS_URL || !existsSync(home)) return;
  const copy = join(home, COPY);
  // The disk may be full, which may be the very failure.
  await writeFile(`${copy}.new`, JSON.stringify(status))
    .then(() => rename(`${copy}.new`, copy))
    .catch(() => {});
}

/** Takes a backup as the only one, and records how it went. Meanwhile no blob is collected. */
export function recordingBackup<T>(settings: Settings, take: () => Promise<T>): Promise<T> {
  return withRedis(settings, async (redis) => {
    const backups = new Backups(redis, settings.values.CONVOKE_REDIS_PREFIX);
    const token = randomUUID();
    // One that has just died holds its lease a little longer.
    for (
      const deadline = Date.now() + BACKUP_LEASE_MS;
      !(await backups.hold(token));
      await sleep(LOOK_EVERY_MS)
    )
      if (Date.now() > deadline)
        throw new Problem('conflict', 'Another backup is being taken. Try again when it has ended.');
    await keepCopy(settings, { ...(await backups.status()), failure: CUT_OFF });

    const renewing = setInterval(() => void backups.hold(token).catch(() => {}), BACKUP_LEASE_MS / 5);
    const end = async (failure?: string) => {
      clearInterval(renewing);
      await backups.end(token, failure);
      await keepCopy(settings, await backups.status());
    };
    const taken = await take().catch(async (error: unknown) => {
      // If Redis is away, the lease runs out and says as much.
      await end(messageOf(error) || 'It gave no reason.').catch(() => {});
      throw error;
    });
    await end();
    return taken;
  });
}

async function statusOf(home: Home): Promise<BackupStatus> {
  const REDIS_URL = process.env.REDIS_URL ?? (await runningServer(home))?.redis_url;
  if (!REDIS_URL)
    return existsSync(home.at(COPY))
      ? (JSON.parse(await readFile(home.at(COPY), 'utf8')) as BackupStatus)
      : { running: false };
  const settings = new Settings(serviceEnv(home, { REDIS_URL }));
  return withRedis(settings, (redis) => new Backups(redis, settings.values.CONVOKE_REDIS_PREFIX).status());
}

/** For `doctor`. */
export async function checkBackups(home: Home): Promise<string | { warning: string }> {
  const { succeededAtMs, failure } = await statusOf(home);
  const last = succeededAtMs && `the last good one ended at ${new Date(succeededAtMs).toISOString()}`;
  if (failure)
    throw new Problem(
      'unavailable',
      `The last backup failed, and ${last || 'none has succeeded'}. ${failure}`,
    );
  if (!last) return 'none has been taken';
  return Date.now() - succeededAtMs > STALE_HOURS * 3_600_000
    ? { warning: `None has been taken for over ${STALE_HOURS} hours: ${last}.` }
    : last;
}
