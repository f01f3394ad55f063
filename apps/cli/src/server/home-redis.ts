import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Bus, connectFirst, Keys, SILENT_LOG } from '@convoke/bus';
import { messageOf, plural } from '@convoke/contracts';
import { updateLists } from '@convoke/domain/lists';
import {
  hasExited,
  keepSpareBase,
  recoverLog,
  roomIn,
  SET_BACK_MARK,
  startRedis,
  type RedisOptions,
  type RedisServer,
} from '@convoke/host';
import { openBlobStore } from '@convoke/workspace';
import type { Home } from '../home';
import { CONVOKE } from '../terminal/output';
import { DiskGuard } from './disk-guard';
import { Erasure } from './erasure';
import { pauseSetBackRuns } from './set-back-runs';

const DISK_LOOK_EVERY_MS = 200;
const LOG_LOOK_EVERY_MS = 1000;
/** What is not erased by then is erased at the next start. */
const LAST_ERASURE_PATIENCE_MS = 30_000;

type Say = (news: string) => void;

/** Starts the home's own Redis on what is sound of its log, and looks after its files for as long as it runs. */
export async function startHomeRedis(
  home: Home,
  options: RedisOptions,
  env: NodeJS.ProcessEnv,
  say: Say,
): Promise<RedisServer> {
  const { folder, binary } = options;
  const prefix = env.CONVOKE_REDIS_PREFIX?.trim() || 'convoke';
  const guard = new DiskGuard(folder, say);
  const server = await startRedis({
    ...options,
    async prepare() {
      const configuration = guard.configuration();
      const recovered = await recoverLog(folder, binary);
      if (recovered) say(`warning: ${recovered}`);
      return configuration;
    },
  });
  let redis: Bus['redis'] | undefined;
  try {
    redis = await connectFirst(server.url, SILENT_LOG);
    if (existsSync(join(folder, SET_BACK_MARK))) {
      // No installation may be made here, or a restore would refuse this home.
      if (await redis.exists(Keys.format(prefix))) await settleRuns({ ...env, REDIS_URL: server.url }, say);
      rmSync(join(folder, SET_BACK_MARK));
    }
  } catch (error) {
    redis?.disconnect();
    await server.stop();
    throw error;
  }

  const client = redis;
  const erasure = new Erasure(home, client, prefix);
  const ended = new AbortController();
  const endChores = () => (ended.abort(), client.disconnect());
  if (hasExited(server.child)) endChores();
  server.child.once('exit', endChores);
  const identity = home.identity();

  async function repeat(what: string, everyMs: number, chore: () => Promise<void>): Promise<void> {
    let lastFailure = '';
    do
      if (home.identity() === identity)
        await chore().catch((error: unknown) => {
          if (messageOf(error) !== lastFailure && client.status === 'ready')
            say(`Cannot ${what} for now: ${messageOf(error)}.`);
          lastFailure = messageOf(error);
        });
    while (await sleep(everyMs, true, { signal: ended.signal }).catch(() => false));
  }
  const tendLog = async (stopping = false) => {
    await erasure.look({ stopping });
    const { freeBytes, lowBytes } = roomIn(folder);
    await keepSpareBase(folder, freeBytes - 2 * lowBytes);
  };
  const chores = Promise.all([
    repeat('watch the disk', DISK_LOOK_EVERY_MS, () => guard.look(client)),
    repeat('erase what was deleted', LOG_LOOK_EVERY_MS, tendLog),
  ]);

  return {
    ...server,
    async stop() {
      if (!ended.signal.aborted && home.identity() === identity) {
        ended.abort();
        server.child.kill('SIGCONT');
        const erased = chores.then(() => (guard.releaseReserve(), tendLog(true)));
        const late = sleep(LAST_ERASURE_PATIENCE_MS, undefined, { ref: false }).then(() =>
          Promise.reject(new Error('it takes too long')),
        );
        await Promise.race([erased, late]).catch((error: unknown) =>
          say(`What was deleted is erased from the disk at the next start: ${messageOf(error)}.`),
        );
      }
      endChores();
      await server.stop();
    },
  };
}

async function settleRuns(env: NodeJS.ProcessEnv, say: Say): Promise<void> {
  const { Settings } = await import('@convoke/platform');
  const { values, blobStore } = new Settings(env);
  const blobs = openBlobStore(blobStore);
  const bus = await Bus.open({
    url: values.REDIS_URL,
    prefix: values.CONVOKE_REDIS_PREFIX,
    service: 'manager',
    attachedOnly: false,
    blobs,
    log: SILENT_LOG,
    derive: updateLists,
  });
  const paused = await pauseSetBackRuns(bus).finally(() => (blobs.close(), bus.close()));
  if (paused > 0)
    say(
      `Paused ${plural(paused, 'live run')}. What they did in the lost part they would do again: look, then \`${CONVOKE} resume\` or cancel each.`,
    );
}
