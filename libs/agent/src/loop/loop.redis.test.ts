import { randomUUID } from 'node:crypto';
import { Bus, Lease, SILENT_LOG } from '@convoke/bus';
import { teamSchema, TOP_ACTOR, type Run } from '@convoke/contracts';
import { actors, deliver, startActor, transcripts, turnOf } from '@convoke/domain/actors';
import { runs, snapshots } from '@convoke/domain/runs';
import { Workspaces } from '@convoke/domain/workspaces';
import { Secrets } from '@convoke/platform';
import { tempFolder, testRedisUrl } from '@convoke/testing';
import { openBlobStore } from '@convoke/workspace';
import { afterEach, expect, it } from '@jest/globals';
import { LIVE } from '../drivers/live';
import { runLoop } from './loop';
import { tell } from './results';
import { park, type Driver } from './step';
import { OpenedTooEarly, Turn, type Services } from './turn';

const RUN = 'run-1';
const TOP = { id: TOP_ACTOR, kind: 'worker' } as const;
const TEAM = teamSchema.parse({ name: 'team', agents: [{ name: 'solo' }] });

const cleanUps: (() => unknown)[] = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((each) => each())));

/** A turn of an actor that has just been made. */
async function openTurn(): Promise<{ bus: Bus; turn: Turn }> {
  const blobs = openBlobStore({ folder: tempFolder() });
  const bus = await Bus.open({
    url: testRedisUrl(),
    prefix: `test-${randomUUID()}`,
    service: 'worker-runner',
    attachedOnly: false,
    blobs,
    log: SILENT_LOG,
  });
  await bus.transact(RUN, (change) => {
    const trace = { trace_id: '1', span_id: '1', sampled: false };
    change.put(runs(RUN), { id: RUN, team: 'team', status: 'running', budget: {}, trace } as Run);
    change.put(snapshots(RUN), { teams: [TEAM] });
    startActor(change, { ...TOP, team: 'team', agent: 'solo', task: null }, []);
  });
  const lease = new Lease(bus, turnOf(RUN, TOP), 600_000, new AbortController().signal);
  cleanUps.push(() => (lease.end(), bus.close()));
  const services = {
    bus,
    workspaces: new Workspaces(bus, blobs),
    secrets: new Secrets('a-key-for-this-test', {}),
  };
  return { bus, turn: (await Turn.open(services as Services, lease)) as Turn };
}

const textsIn = async (bus: Bus) =>
  (await bus.read.items(transcripts(RUN, TOP_ACTOR))).map(({ text }) => text);

/** Its first reply is an effect that does `meanwhile` and records a result. `then` decides after that. */
function driverWith(then: Driver['reply'], meanwhile?: () => Promise<void>): Driver {
  return {
    ...LIVE,
    reply: (step) =>
      step.actor.steps > 0
        ? then(step)
        : Promise.resolve(async () => {
            await meanwhile?.();
            return (next) => {
              next.actor.steps++;
              tell(next, 'The result.');
              return 'go on';
            };
          }),
  };
}

it('keeps the result of an effect though the decision after it fails', async () => {
  const { bus, turn } = await openTurn();
  const driver = driverWith(() => Promise.reject(new Error('A fault')));
  await expect(runLoop(turn, driver)).rejects.toThrow('A fault');
  expect(await textsIn(bus)).toEqual(['The result.']);
});

it('reads a message that came during an effect before it decides again', async () => {
  const { bus, turn } = await openTurn();
  const write = () =>
    bus.transact(RUN, (change) =>
      deliver(change, TOP, { type: 'human message', from: 'ann', text: 'Stop.' }),
    );
  await runLoop(turn, driverWith(park, write));
  expect(await textsIn(bus)).toEqual(['The result.', 'Message from ann (a human):\nStop.']);
  expect(await bus.read.turnState(turnOf(RUN, TOP))).toEqual({ state: 'parked' });
});

it('commits nothing on an actor that has changed between its reading and its claim', async () => {
  const { bus, turn } = await openTurn();
  const ref = actors(RUN, TOP_ACTOR);
  await bus.transact(RUN, async (change) => change.put(ref, { ...(await change.require(ref)), steps: 7 }));
  await expect(runLoop(turn, driverWith(park))).rejects.toThrow(OpenedTooEarly);
  expect([(await bus.read.get(ref))?.steps, await textsIn(bus)]).toEqual([7, []]);
});
