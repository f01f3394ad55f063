import type { Bus } from '@convoke/bus';
import pMap from 'p-map';

const BATCH = 64;
const CONCURRENCY = 16;

/** Archives the finished runs, and the conversations, that have lain idle for `idleMs`. */
export async function archiveRetired(bus: Bus, idleMs: number, signal: AbortSignal): Promise<void> {
  for (let more = true; more && !signal.aborted;) {
    more = false;
    const patienceMs = (await bus.read.isNearlyFull()) ? 0 : idleMs;
    for (const partition of bus.keys.allPartitions) {
      const spaces = await bus.archives.claim(partition, patienceMs, BATCH);
      await pMap(spaces, (space) => bus.archives.archive(space), {
        concurrency: CONCURRENCY,
        stopOnError: false,
      }).catch((error: AggregateError) => {
        throw error.errors[0];
      });
      more ||= spaces.length === BATCH;
    }
  }
}
