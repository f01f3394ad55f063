import { setTimeout as sleep } from 'node:timers/promises';
import { SERVICES, SUBSCRIBERS, type ServiceName } from '@convoke/contracts';
import type { Deployment } from './deployment';
import type { ModelFailure } from './model';
import type { Random } from './random';
import type { Replica } from './replica';
import type { Stores } from './stores';

/** The services whose turns call the model. */
const THINKERS: ServiceName[] = ['manager', 'team-leader', 'worker-runner'];
/** Commits, by an event in them, in the order in which a run makes them. */
const COMMITS = [
  /run\.requested/,
  /run\.started/,
  /model\.called/,
  /model\.replied/,
  /task\.changed/,
  /tool\.started/,
  /tool\.finished/,
  /approval\.requested/,
  /approval\.changed/,
  /run\.concluded/,
];

export interface Scene {
  deployment: Deployment;
  stores: Stores;
  random: Random;
  leaseMs: number;
  /** Waits for the work that a fault is aimed at, and throws if none comes. */
  aimed<T>(moment: Promise<T>): Promise<T>;
}

export interface Fault {
  /** Faults that touch the same thing do not overlap. */
  touches: string[];
  strike(scene: Scene): Promise<unknown>;
}

/** Waits until work is under way. For a service that calls the model, returns a replica that holds a lease now. */
async function atWork(scene: Scene, service?: ServiceName): Promise<Replica> {
  const { deployment, random } = scene;
  const replicas = service ? deployment.replicasOf(service) : deployment.replicas;
  const named = (name: string) => replicas.find(({ options }) => options.name === name);
  const thinks = service && THINKERS.includes(service);
  let toPass = random.between(0, 2);
  const call = await scene.aimed(
    deployment.model.next(({ replica }) => (!thinks || !!named(replica)) && toPass-- === 0),
  );
  return (thinks && named(call.replica)) || random.pick(replicas);
}

const kill = (service: ServiceName): Fault => ({
  touches: [service],
  async strike(scene) {
    const victim = await atWork(scene, service);
    await sleep(scene.random.between(0, 300));
    await victim.kill();
    await victim.start();
  },
});

const pause = (services: ServiceName[]): Fault => ({
  touches: services,
  async strike(scene) {
    const victim = await atWork(scene, scene.random.pick(services));
    await victim.pause(scene.leaseMs + scene.random.between(1000, 2500));
  },
});

const modelFails = (failure: ModelFailure): Fault => ({
  touches: [],
  strike: (scene) => scene.aimed(Promise.all([1, 2, 3].map(() => scene.deployment.model.fail(failure)))),
});

export const FAULTS: Record<string, Fault> = {
  ...Object.fromEntries(SERVICES.map((service) => [`kill ${service}`, kill(service)])),
  'kill redis': {
    touches: ['redis'],
    async strike(scene) {
      await atWork(scene);
      await scene.stores.killRedis();
      await sleep(scene.random.between(0, 1500));
      await scene.stores.startRedis();
    },
  },
  'pause a runner': pause(['worker-runner']),
  'pause another lease holder': pause(['manager', 'team-leader', 'gateway']),
  'drop connections': {
    touches: ['redis'],
    async strike(scene) {
      for (let drops = 0; drops < 3; drops++) {
        await (drops === 0 ? atWork(scene) : sleep(scene.random.between(50, 400)));
        scene.stores.redisNetwork.drop();
        scene.stores.s3Network.drop();
      }
    },
  },
  'lose commit replies': {
    touches: ['redis'],
    // One of each: a commit whose reply is lost is sent again, and would use up every further loss itself.
    async strike(scene) {
      for (const commit of COMMITS) await scene.aimed(scene.stores.redisNetwork.loseReplies(commit, 1));
    },
  },
  'lose tool replies': {
    touches: ['mcp'],
    strike: (scene) => scene.aimed(scene.deployment.mcpNetwork.loseReplies(/tools\/call/, 2)),
  },
  's3 outage': {
    touches: ['s3'],
    async strike(scene) {
      await atWork(scene);
      scene.stores.s3Network.close();
      await sleep(scene.random.between(1500, 5000));
      scene.stores.s3Network.open();
    },
  },
  'model 429': modelFails(429),
  'model 500': modelFails(500),
  'cut streams': modelFails('cut'),
  'wipe the queues': {
    touches: ['redis'],
    async strike(scene) {
      const { redis, keys } = scene.deployment.bus;
      await atWork(scene);
      // A job waits only for a moment, so one wipe would seldom catch one.
      for (const end = Date.now() + 1000; Date.now() < end; await sleep(10)) {
        const names = await redis.keys(`${keys.queue(scene.random.pick([...THINKERS, 'gateway']))}:*`);
        if (names.length > 0) await redis.unlink(names);
      }
    },
  },
  'poison entry': {
    touches: ['redis'],
    async strike(scene) {
      const { bus, ledgers } = scene.deployment;
      const { random } = scene;
      const id = `poison-${ledgers.poison.length}`;
      const event = { v: 1, id, run: 'run-0', at: new Date().toISOString(), type: 'board.asked', data: {} };
      const entry = random.pick([`{"id":"${id}`, JSON.stringify(event), JSON.stringify({ ...event, v: 99 })]);
      const stream = bus.keys.stream(
        random.pick(bus.keys.allPartitions),
        random.pick(Object.values(SUBSCRIBERS).flat()),
      );
      await atWork(scene);
      ledgers.poison.push(entry);
      await bus.redis.xadd(stream, '*', 'event', entry);
    },
  },
  'rolling restart': {
    touches: [...SERVICES, 'redis'],
    async strike(scene) {
      await atWork(scene);
      for (const wave of [0, 1]) {
        const replicas = SERVICES.flatMap((service) => scene.deployment.replicasOf(service)[wave] ?? []);
        await Promise.all(replicas.map((replica) => replica.stop().then(() => replica.start())));
      }
    },
  },
};
