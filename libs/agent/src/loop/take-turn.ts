import { isOutage, Superseded, type Lease } from '@convoke/bus';
import { Problem, TroubledCall } from '@convoke/contracts';
import { actors } from '@convoke/domain/actors';
import { readyCalls } from './calls';
import { commit, runLoop } from './loop';
import { actsOutside } from './outside';
import { backOff, failTurn } from './recovery';
import { takeAppliedConnections } from './renewal';
import type { Driver, Rule } from './step';
import { SUBMIT } from './submission/submit-call';
import { OpenedTooEarly, Turn, type Services } from './turn';
import { waitToRepeat } from './waiting';
import { abortIfOutOfTime, watchWorkingTime } from './working-time';

export type DriverChoice = (turn: Turn) => Driver;

/** One actor's work from waking to parking, whatever breaks it off. */
export async function takeTurn(services: Services, lease: Lease, driverFor: DriverChoice): Promise<void> {
  const turn = await Turn.open(services, lease);
  if (!turn) {
    return lease.commit(async (change) => {
      const madeMeanwhile = await change.get(actors(lease.turn.run, lease.turn.actor));
      lease.release(change, madeMeanwhile ? 0 : null);
    });
  }
  const driver = driverFor(turn);
  try {
    await work(turn, driver).catch((error: unknown) => breakOff(turn, driver, error));
  } catch (error) {
    if (!(error instanceof OpenedTooEarly)) throw error;
    return await takeTurn(services, lease, driverFor);
  } finally {
    await driver.leave?.(turn);
  }
}

async function work(turn: Turn, driver: Driver): Promise<void> {
  const { lease, services } = turn;
  await driver.arrive?.(turn);
  if (turn.actor.trouble && (await takeAppliedConnections(turn))) return;
  turn.tools = new Map((await driver.toolsFor(turn)).map((tool) => [tool.name, tool]));
  lease.actsOutside = () =>
    turn.committedActor.calls.some((call) => call.state === 'started' && actsOutside(turn, call));
  if (!driver.isTimed) return runLoop(turn, driver);

  if (readyCalls(turn, turn.actor).some(({ tool }) => tool !== SUBMIT)) await abortIfOutOfTime(turn);
  const stopWatching = watchWorkingTime(services.bus, turn.run, turn.clock, (reason) => lease.abort(reason));
  await runLoop(turn, driver).finally(stopWatching);
}

async function breakOff(turn: Turn, driver: Driver, error: unknown): Promise<void> {
  if (error instanceof Superseded || error instanceof OpenedTooEarly) throw error;
  const record = async (rule: Rule) => void (await commit(turn, driver, rule));
  if (error instanceof TroubledCall) return record((step) => waitToRepeat(step, error));
  if (error instanceof Problem && !isOutage(error)) return record((step) => failTurn(step, error));
  return backOff(turn, error, record);
}
