import type { Sighting } from '@convoke/bus';
import { plural, SERVICES, type HealthCheck, type ServiceName } from '@convoke/contracts';
import { isGone, replicaSightings, type Replica } from '@convoke/domain/health';
import { timeOf, withCause, type Inspection } from './inspection';

/** For how long a replica that was shut down is listed. One that fell silent is for as long as it is remembered. */
const STOPPED_SHOWN_MS = 3_600_000;
/** A supervisor restarts a service sooner than its silence shows, so one that keeps crashing would stay green. */
const CRASH_WARNS_MS = 15_000;
const STUCK_MS = 60_000;

const nameOf = ({ service, id }: Sighting<Replica>) => `${service}-${id}`;

function checkReplica(inspection: Inspection, replica: Sighting<Replica>): HealthCheck {
  const { host, pid, url, service, fault, isStopped, crashSeenMs, atMs } = replica;
  const place = `Process ${pid} on ${host}${service === 'gateway' ? `, at ${new URL(url).host}` : ''}.`;
  const found = (state: HealthCheck['state'], finding: string, cause = place): HealthCheck => ({
    kind: 'replica',
    name: nameOf(replica),
    state,
    detail: withCause(inspection, finding, cause).trim(),
    checked_at: timeOf(atMs),
  });
  if (!isGone(replica, inspection.nowMs)) {
    if (fault) return found('failing', 'Its disk is full.', `${fault} ${place}`);
    if (!crashSeenMs) return found('ok', 'Running.');
    const isFresh = inspection.nowMs - crashSeenMs < CRASH_WARNS_MS;
    return found(isFresh ? 'warning' : 'ok', 'Running, in place of one that crashed or was killed.');
  }
  const gone = isStopped
    ? found('stopped', 'It was shut down.')
    : found('failing', 'Its heartbeat has stopped: it crashed, hangs or cannot reach Redis.');
  return { ...gone, id: `replica:${replica.id}` };
}

function checkSandbox(inspection: Inspection, runner: Sighting<Replica>): HealthCheck {
  const { sandbox, atMs } = runner;
  const check = { kind: 'sandbox', name: `Sandbox of ${nameOf(runner)}` } as const;
  if (!sandbox)
    return {
      ...check,
      state: 'unknown',
      detail: 'It is tried a few seconds after the start.',
      checked_at: null,
    };
  return {
    ...check,
    state: sandbox.fault ? 'warning' : 'ok',
    detail: sandbox.fault
      ? withCause(inspection, 'Agents cannot run commands here.', sandbox.fault)
      : 'It can isolate commands.',
    checked_at: timeOf(atMs - sandbox.ageMs),
  };
}

async function checkQueue(
  { bus, nowMs }: Inspection,
  service: ServiceName,
  isServed: boolean,
): Promise<HealthCheck> {
  const [{ events, turns }, waited] = await Promise.all([
    bus.read.backlog(service),
    bus.read.longestWaitsMs(service, nowMs),
  ]);
  const check = { kind: 'queue', name: `Queue of ${service}`, checked_at: timeOf(nowMs) } as const;
  if (events + turns === 0) return { ...check, state: 'ok', detail: 'Nothing waits.' };
  const oldestMs = Math.max(waited.events, waited.turns);
  const waiting = `${plural(events, 'event')} and ${plural(turns, 'turn')} wait, the oldest for ${Math.round(oldestMs / 1000)} s.`;
  if (!isServed)
    return { ...check, state: 'failing', detail: `It does not move, since no replica works it. ${waiting}` };
  return oldestMs > STUCK_MS
    ? {
        ...check,
        state: 'warning',
        detail: `It does not move, or too slowly. ${waiting} Look at the service's log, or add a replica.`,
      }
    : { ...check, state: 'ok', detail: waiting };
}

/** Each service's replicas and its queue, and each runner's sandbox. */
export async function checkServices(inspection: Inspection): Promise<HealthCheck[]> {
  const { bus, nowMs } = inspection;
  const all = (await replicaSightings(bus).all(nowMs))
    .filter(({ isStopped, atMs }) => !isStopped || nowMs - atMs < STOPPED_SHOWN_MS)
    .sort((a, b) => a.id.localeCompare(b.id));
  const checks = SERVICES.map(async (service): Promise<HealthCheck[]> => {
    const replicas = all.filter((each) => each.service === service);
    const live = replicas.filter((each) => !isGone(each, nowMs));
    const down: HealthCheck = {
      kind: 'service',
      name: service,
      state: 'failing',
      detail: 'No replica is running. Its work waits until one is started.',
      checked_at: timeOf(nowMs),
    };
    return [
      ...(live.length === 0 ? [down] : []),
      ...replicas.map((each) => checkReplica(inspection, each)),
      ...(service === 'worker-runner' ? live.map((each) => checkSandbox(inspection, each)) : []),
      await checkQueue(inspection, service, live.length > 0),
    ];
  });
  return (await Promise.all(checks)).flat();
}

export async function checkSetAside({ bus: { redis, keys }, nowMs }: Inspection): Promise<HealthCheck> {
  const lengths = await Promise.all(
    keys.allPartitions.map((partition) => redis.xlen(keys.setAside(partition))),
  );
  const count = lengths.reduce((a, b) => a + b);
  return {
    kind: 'set_aside',
    name: 'Events set aside',
    state: count > 0 ? 'warning' : 'ok',
    detail:
      count > 0
        ? `${plural(count, 'event')} could not be handled. An administrator can retry or delete each.`
        : 'None.',
    checked_at: timeOf(nowMs),
  };
}
