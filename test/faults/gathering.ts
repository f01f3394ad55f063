import { setTimeout as sleep } from 'node:timers/promises';
import { SERVICES, type Delivery, type RunView } from '@convoke/contracts';
import { SPEND } from '@convoke/domain/budget';
import pMap from 'p-map';
import type { Deployment } from './deployment';
import { answerTo, type History, type RunHistory } from './history';
import { WORK_FILE } from './workload';

const LOOK_AGAIN_MS = 250;
const MAX_EVENTS = 100_000;

async function listAll<T>(deployment: Deployment, plural: string): Promise<T[]> {
  const all: T[] = [];
  for (let cursor: string | null = ''; cursor !== null;) {
    const page: Record<string, unknown> = await deployment.send(
      'GET',
      `/v1/${plural}?limit=200&cursor=${cursor}`,
    );
    all.push(...(page[plural] as T[]));
    cursor = page.next_cursor as string | null;
  }
  return all;
}

const undeliveredIn = async (deployment: Deployment) =>
  (await listAll<Delivery>(deployment, 'deliveries')).map(({ text }) => text);

async function historyOf(deployment: Deployment, view: RunView): Promise<RunHistory> {
  const { bus } = deployment;
  const [log, counter, quiet, file] = await Promise.all([
    bus.log(view.id, '0', MAX_EVENTS),
    bus.read.counters(view.id),
    bus.read.isQuiet(view.id),
    deployment.fetch('GET', `/v1/runs/${view.id}/files/${WORK_FILE}`),
  ]);
  return {
    view,
    events: log.map(({ event }) => event),
    spend: {
      heldTokens: counter(SPEND.heldTokens),
      reservedTokens: counter(SPEND.reservedTokens),
      delegations: counter(SPEND.delegations),
    },
    quiet,
    work: file.status === 200 ? file.text : undefined,
  };
}

/** Whether what follows a run's end is over too: its last events, its last leases and its answer's delivery. */
async function hasSettled(deployment: Deployment): Promise<boolean> {
  const { bus, chat, ledgers } = deployment;
  const backlogs = await Promise.all(SERVICES.map((service) => bus.read.backlog(service)));
  if (backlogs.some(({ events, turns }) => events + turns > 0)) return false;
  const told = [...chat.seen.map(({ text }) => text), ...(await undeliveredIn(deployment))].join();
  if (ledgers.accepted.some(({ job, via }) => via === 'chat' && !told.includes(answerTo(job)))) return false;
  const runs = await listAll<RunView>(deployment, 'runs');
  return (await Promise.all(runs.map(({ id }) => bus.read.isQuiet(id)))).every(Boolean);
}

/** Waits until the work has settled, and reads its history. What is unsettled after `patienceMs` is for the checker to name. */
export async function gather(deployment: Deployment, patienceMs: number): Promise<History> {
  const deadline = Date.now() + patienceMs;
  while (Date.now() < deadline && !(await hasSettled(deployment))) await sleep(LOOK_AGAIN_MS);
  const views = await listAll<RunView>(deployment, 'runs');
  return {
    ...deployment.ledgers,
    runs: await pMap(views, (view) => historyOf(deployment, view), { concurrency: 8 }),
    chat: deployment.chat.seen.map(({ text }) => text),
    undelivered: await undeliveredIn(deployment),
    setAside: (await deployment.bus.setAside(MAX_EVENTS)).map(({ entry }) => entry),
  };
}
