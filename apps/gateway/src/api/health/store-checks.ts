import type { HealthCheck } from '@convoke/contracts';
import { Backups } from '@convoke/domain/housekeeping';
import { timeOf, withCause, type Inspection } from './inspection';
import type { StoreProbes } from './store-probes';

const megabytes = (bytes: number) => `${(bytes / 2 ** 20).toFixed(1)} MB`;

export async function checkRedis(inspection: Inspection, probes: StoreProbes): Promise<HealthCheck> {
  const { bus, nowMs } = inspection;
  const [{ fault, tookMs }, { used, max }, isNearlyFull] = await Promise.all([
    probes.redisWrites.find(),
    bus.read.memory(),
    bus.read.isNearlyFull(),
  ]);
  const check = { kind: 'redis', name: 'Redis', checked_at: timeOf(nowMs) } as const;
  const memory = `It uses ${megabytes(used)}${max ? ` of ${megabytes(max)}` : ', with no limit'}.`;
  if (fault)
    return { ...check, state: 'failing', detail: withCause(inspection, 'It takes no writes.', fault) };
  return isNearlyFull
    ? { ...check, state: 'failing', detail: `${memory} New runs are refused until it has more room.` }
    : { ...check, state: 'ok', detail: `A write took ${tookMs} ms. ${memory}` };
}

export async function checkFileStore(inspection: Inspection, probes: StoreProbes): Promise<HealthCheck> {
  const { fault, tookMs, ageMs } = await probes.files.find();
  return {
    kind: 'file_store',
    name: 'File store',
    state: fault ? 'failing' : 'ok',
    detail: fault
      ? withCause(inspection, 'A test file could not be written.', fault)
      : `A write took ${tookMs} ms.`,
    checked_at: timeOf(inspection.nowMs - ageMs),
  };
}

/** Nothing, where no backup was ever tried. */
export async function checkBackup(inspection: Inspection): Promise<HealthCheck[]> {
  const { bus, nowMs } = inspection;
  const { failure, succeededAtMs } = await new Backups(bus.redis, bus.keys.prefix).status();
  const check = { kind: 'backup', name: 'Backup' } as const;
  if (failure)
    return [
      {
        ...check,
        state: 'warning',
        detail: withCause(inspection, 'The last one failed.', failure),
        checked_at: timeOf(nowMs),
      },
    ];
  return succeededAtMs
    ? [{ ...check, state: 'ok', detail: 'The last one succeeded.', checked_at: timeOf(succeededAtMs) }]
    : [];
}
