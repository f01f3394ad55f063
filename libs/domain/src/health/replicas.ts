import { PRESENCE_TTL_MS, Sightings, type Bus, type Sighting } from '@convoke/bus';
import type { ServiceName } from '@convoke/contracts';

/** What one process of a service says of itself, with each heartbeat. */
export interface Replica {
  service: ServiceName;
  host: string;
  pid: number;
  /** When its process began. A container that restarts has the same host and pid again. */
  sinceMs: number;
  url: string;
  /** It was shut down, and said so. */
  isStopped?: true;
  /** When it took the place of one that had not been shut down, by Redis's clock. */
  crashSeenMs?: number;
  /** Which of its disks is full. */
  fault?: string;
  /** A runner's last try of its sandbox, `ageMs` before this report. */
  sandbox?: { fault?: string; ageMs: number };
}

export const replicaSightings = ({ redis, keys }: Bus) =>
  new Sightings<Replica>(redis, keys.prefix, 'replicas');

export const isGone = ({ isStopped, atMs }: Sighting<Replica>, nowMs: number): boolean =>
  isStopped ?? nowMs - atMs > PRESENCE_TTL_MS;

/** One that crashed a moment ago has missed no heartbeat yet, but on its own host that can be seen. */
function hasDiedBeside(self: Replica, { host, pid, sinceMs }: Replica): boolean {
  if (host !== self.host) return false;
  if (pid === self.pid) return sinceMs !== self.sinceMs;
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/** A replica that starts takes the place of one that is gone, so a restart leaves nothing to dismiss. Gives its `crashSeenMs`. */
export async function replaceGoneReplica(bus: Bus, self: Replica): Promise<number | undefined> {
  const sightings = replicaSightings(bus);
  const now = await bus.read.clock();
  const gone = (await sightings.all(now))
    .filter((each) => each.service === self.service && (isGone(each, now) || hasDiedBeside(self, each)))
    .sort((a, b) => Number(b.host === self.host) - Number(a.host === self.host) || b.atMs - a.atMs);
  for (const { id, isStopped } of gone) if (await sightings.forget(id)) return isStopped ? undefined : now;
  return undefined;
}
