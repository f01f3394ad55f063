import type { Bus } from '@convoke/bus';
import type { Cluster } from 'ioredis';
import { CODE_MS, type Sessions } from './sessions';

const SCAN_BATCH = 5000;

/** Format 1 kept no list of sessions. Those of these tokens are looked for once, when sessions are first listed. */
export async function enlistEarlySessions(
  bus: Bus,
  sessions: Sessions,
  tokenHashes: string[],
): Promise<void> {
  const { redis, keys } = bus;
  const done = keys.in(0, 'sessions-enlisted');
  if (await redis.exists(done)) return;
  const match = `${keys.prefix}:{p*}:session-*`;
  for (const node of redis.isCluster ? (redis as unknown as Cluster).nodes('master') : [redis])
    for await (const found of node.scanStream({ match, count: SCAN_BATCH, type: 'string' }))
      for (const key of found as string[]) {
        const id = key.slice(key.lastIndexOf('-') + 1);
        const hash = await sessions.credentialOf(id);
        // A code has the same form, and a shorter life.
        if (hash && tokenHashes.includes(hash) && (await redis.pttl(key)) > CODE_MS)
          await sessions.enlist(hash, id);
      }
  await redis.set(done, '1');
}
