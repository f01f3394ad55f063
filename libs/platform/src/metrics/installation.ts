import type { Bus } from '@convoke/bus';
import { SERVICES, type ServiceName } from '@convoke/contracts';
import { PENDING_APPROVAL_INDEX } from '@convoke/domain/approvals';
import { Backups } from '@convoke/domain/housekeeping';
import { Gauge, type Registry } from 'prom-client';

const READ_TIMEOUT_MS = 3000;

const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

/** Reads what waits in Redis. Each command is O(log n), so a long queue does not slow a scrape. */
async function survey({ redis, keys, read, presence }: Bus) {
  const now = await read.clock();
  const each = <T>(ask: (partition: number) => Promise<T>) => Promise.all(keys.allPartitions.map(ask));
  const oldest = async (since: (partition: number) => Promise<number>) =>
    Math.max(0, ...(await each(since)).map((ms) => (now - ms) / 1000 || 0));

  async function queue(service: ServiceName) {
    const [depth, { turns, events }] = await Promise.all([
      read.backlog(service),
      read.longestWaitsMs(service, now),
    ]);
    return { service, depth, age: { turns: turns / 1000, events: events / 1000 } };
  }

  const pending = (partition: number) => keys.index(partition, PENDING_APPROVAL_INDEX);
  const [queues, alive, approvals, approvalAge, setAside, memory, backups] = await Promise.all([
    Promise.all(SERVICES.map(queue)),
    presence.alive(),
    each((p) => redis.zcard(pending(p))),
    oldest(async (p) => Date.parse((await redis.zrange(pending(p), '0', '0'))[0]?.split(' ')[0] ?? '')),
    each((p) => redis.xlen(keys.setAside(p))),
    read.memory(),
    new Backups(redis, keys.prefix).status(),
  ]);

  return {
    queues,
    alive,
    approvals: sum(approvals),
    approvalAge,
    setAside: sum(setAside),
    memory,
    backups,
  };
}

/** Adds the gauges of the whole installation, as they are now. While Redis is away there is only `convoke_redis_up`. */
export async function describeInstallation(bus: Bus, registry: Registry): Promise<void> {
  const gauge = (name: string, help: string, ...labelNames: string[]) =>
    new Gauge({ name: `convoke_${name}`, help, labelNames, registers: [registry] });
  const late = new Promise<undefined>((resolve) => setTimeout(resolve, READ_TIMEOUT_MS, undefined).unref());
  const found = await Promise.race([survey(bus).catch(() => undefined), late]);
  gauge('redis_up', 'Whether Redis answered this scrape.').set(found ? 1 : 0);
  if (!found) return;

  const depths = gauge(
    'queue_depth',
    'Events not yet handled, and turns and timers that are due.',
    'queue',
    'kind',
  );
  const ages = gauge('queue_oldest_seconds', 'How long the oldest of them has waited.', 'queue', 'kind');
  const replicas = gauge('replicas', 'Live processes of the service that works a queue.', 'queue');
  for (const { service: queue, depth, age } of found.queues) {
    replicas.set({ queue }, found.alive.filter((name) => name === queue).length);
    for (const kind of ['turns', 'events'] as const) {
      depths.set({ queue, kind }, depth[kind]);
      ages.set({ queue, kind }, age[kind]);
    }
  }
  gauge('approvals_waiting', 'Approvals and questions that wait for a human.').set(found.approvals);
  gauge('approvals_oldest_seconds', 'How long the oldest of them has waited.').set(found.approvalAge);
  gauge('set_aside_entries', 'Events that could not be handled, and wait for an operator.').set(
    found.setAside,
  );
  const { failure, succeededAtMs = 0 } = found.backups;
  gauge('backup_failed', 'Whether the last backup failed or was cut off.').set(failure ? 1 : 0);
  gauge('backup_success_timestamp_seconds', 'When a backup last succeeded; 0 if none has.').set(
    succeededAtMs / 1000,
  );
  const { used, max } = found.memory;
  gauge('redis_memory_bytes', "Memory that Redis, or a Cluster's fullest primary, uses.").set(used);
  gauge('redis_memory_ratio', 'That as a share of its maxmemory; 0 with no limit.').set(max ? used / max : 0);
}
