import { ARCHIVE_PREFIX, type Bus } from '@convoke/bus';
import { conclusions, idInMember, RUN_INDEX, runs } from '@convoke/domain/runs';

const PAGE = 1000;
const REASON =
  "Redis's log was damaged, and this run's latest steps may be lost. What it did in them would be done again.";

/** After commits were lost, pauses the runs that seem to be running, and returns how many. */
export async function pauseSetBackRuns(bus: Bus): Promise<number> {
  const stored = new Set<string>();
  for await (const { key } of bus.options.blobs.list(ARCHIVE_PREFIX, { retired: true })) stored.add(key);
  let paused = 0;
  for (let page = await bus.read.oldest(RUN_INDEX, PAGE); page.length > 0;) {
    for (const id of page.map(idInMember)) {
      // Among the lost commits may be a deletion, whose archives are gone.
      if (!(await bus.archives.dropIfLost(id, stored)) && (await pauseIfRunning(bus, id, REASON))) paused++;
    }
    page = await bus.read.oldest(RUN_INDEX, PAGE, page.at(-1));
  }
  return paused;
}

/** Pauses a run whose state is older than what it has done. Returns whether it did. */
export async function pauseIfRunning(bus: Bus, id: string, reason: string): Promise<boolean> {
  // An archived run has ended, and reading it would fetch its archive.
  if (await bus.archives.keyOf(id)) return false;
  return bus.transact(id, async (change) => {
    const run = await change.get(runs(id));
    // One that has concluded takes no further step, and ends by itself.
    if (run?.status !== 'running' || (await change.get(conclusions(id)))) return false;
    change.put(runs(id), { ...run, status: 'paused', reason });
    change.emit('run.paused', { by: null, reason });
    return true;
  });
}
