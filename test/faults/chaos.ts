import { setTimeout as sleep } from 'node:timers/promises';
import { SERVICES } from '@convoke/contracts';
import type { Person } from '@convoke/testing';
import { check, type Violation } from './checker';
import { Deployment } from './deployment';
import { FAULTS, type Fault, type Scene } from './faults';
import { gather } from './gathering';
import type { History } from './history';
import { decideApprovals, request } from './people';
import { Random } from './random';
import { openStores } from './stores';

const MAX_RUNS_AT_ONCE = 40;
const MAX_FAULTS_AT_ONCE = 2;
const CHAT_EVERY = 5;

export interface ChaosOptions {
  /** The built command. */
  bin: string;
  folder: string;
  s3: Record<string, string>;
  runs: number;
  faults: number;
  seed: string;
  /** The kinds of fault to draw from. All by default. */
  kinds?: string[];
  leaseMs: number;
  /** Work that makes no progress for this long is stranded. */
  patienceMs: number;
  say?(news: string): void;
}

export interface Outcome {
  history: History;
  violations: Violation[];
  /** The kinds of the faults that struck, in order. A fault that found no work to strike is not among them. */
  struck: string[];
  seconds: number;
}

/** Rounds in which each kind comes once, so that none is left out by chance. */
function scheduleOf({
  faults,
  seed,
  kinds = Object.keys(FAULTS),
}: Pick<ChaosOptions, 'faults' | 'seed' | 'kinds'>): string[] {
  const random = new Random(`${seed} schedule`);
  const rounds = Array.from({ length: Math.ceil(faults / kinds.length) }, () => random.shuffle(kinds));
  return rounds.flat().slice(0, faults);
}

class Missed extends Error {}

/** Sends the requests, and spreads the faults evenly among them. Returns the faults that struck. */
async function drive(options: ChaosOptions, stage: Pick<Scene, 'deployment' | 'stores'>): Promise<string[]> {
  const { deployment } = stage;
  const { runs, faults, seed, leaseMs, patienceMs } = options;
  const working = new Set<Promise<unknown>>();
  const striking = new Map<Promise<unknown>, Fault>();
  const freeChats: Person[] = ['ann', 'bob'];
  const struck: string[] = [];
  const errors: unknown[] = [];
  let [sent, ended] = [0, 0];

  const progress = () => deployment.ledgers.modelCalls.length + ended;
  /** Waits until `holds`, and returns false if all work comes to a halt first. */
  async function unlessStalled(holds: () => boolean): Promise<boolean> {
    for (let seen = progress(), since = Date.now(); !holds(); await sleep(20)) {
      if (errors.length > 0) throw errors[0];
      if (seen !== progress()) [seen, since] = [progress(), Date.now()];
      if (Date.now() - since > patienceMs) return false;
    }
    return true;
  }

  function send(): void {
    const from = ++sent % CHAT_EVERY === 0 ? freeChats.shift() : undefined;
    const work = request(deployment, `job-${sent}`, from)
      .then(
        () => (ended++, from && freeChats.push(from)),
        (error: unknown) => errors.push(error),
      )
      .finally(() => working.delete(work));
    working.add(work);
  }

  /** A fault whose moment does not come with the work at hand gets more work. */
  async function aimed<T>(moment: Promise<T>): Promise<T> {
    let come = false;
    void moment.then(() => (come = true));
    while (!come) {
      if (!(await unlessStalled(() => come || working.size === 0))) throw new Missed();
      if (!come) send();
    }
    return moment;
  }

  function strike(kind: string, index: number): void {
    const fault = FAULTS[kind] as Fault;
    options.say?.(`${ended} of ${runs} runs have ended. Fault ${index + 1} of ${faults}: ${kind}`);
    const blow = fault
      .strike({ ...stage, leaseMs, aimed, random: new Random(`${seed} fault ${index}`) })
      .then(
        () => struck.push(kind),
        (error: unknown) => error instanceof Missed || errors.push(error),
      )
      .finally(() => striking.delete(blow));
    striking.set(blow, fault);
  }

  const mayStrike = ({ touches }: Fault) =>
    striking.size < MAX_FAULTS_AT_ONCE &&
    ![...striking.values()].some((other) => other.touches.some((each) => touches.includes(each)));

  async function sendUpTo(total: number): Promise<boolean> {
    while (sent < total) {
      if (!(await unlessStalled(() => working.size < MAX_RUNS_AT_ONCE))) return false;
      send();
    }
    return true;
  }

  let going = true;
  for (const [index, kind] of scheduleOf(options).entries()) {
    while (!mayStrike(FAULTS[kind] as Fault)) await Promise.race(striking.keys());
    going = await sendUpTo(Math.ceil(((index + 1) * runs) / (faults + 1)));
    if (!going) break;
    strike(kind, index);
  }
  going &&= await sendUpTo(runs);
  await Promise.all(striking.keys());
  if (going) await unlessStalled(() => working.size === 0);
  if (errors.length > 0) throw errors[0];
  return struck;
}

/** Runs the workload on two replicas of each service while faults strike, and checks its history. */
export async function runChaos(options: ChaosOptions): Promise<Outcome> {
  const { bin, folder, seed, leaseMs, patienceMs } = options;
  const startMs = Date.now();
  const latencies = new Random(`${seed} model`);
  const stores = await openStores(folder, options.s3);
  const setting = {
    bin,
    folder,
    layout: SERVICES.flatMap((service) => [[service], [service]]),
    env: {
      ...stores.env,
      CONVOKE_LEASE: `${leaseMs / 1000}s`,
      CONVOKE_PARTITIONS: '2',
      CONVOKE_ARCHIVE_AFTER: '2s',
    },
    direct: stores.direct,
    modelLatencyMs: () => latencies.between(20, 400),
  };
  return Deployment.use(setting, async (deployment) => {
    await deployment.start();
    void decideApprovals(deployment);
    const struck = await drive(options, { deployment, stores });
    const history = await gather(deployment, patienceMs);
    return { history, violations: check(history), struck, seconds: (Date.now() - startMs) / 1000 };
  }).finally(stores.stop);
}
