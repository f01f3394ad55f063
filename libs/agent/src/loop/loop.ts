import { isOutage, Superseded, type Lease } from '@convoke/bus';
import { Problem, TroubledCall } from '@convoke/contracts';
import { actors } from '@convoke/domain/actors';
import { readyCalls, runCalls } from './calls';
import { interruptWaits, takeInbox } from './inbox';
import { actsOutside } from './outside';
import { backOff, failTurn, isInterrupted, recover } from './recovery';
import { relay } from '../drivers/a2a';
import { takeAppliedConnections } from './renewal';
import { playModel } from '../drivers/recording/playing';
import { tell } from './results';
import { SUBMIT } from './submission/submission';
import { think } from '../drivers/model/think';
import { MEMORY_TOOLS } from '../tools/memory';
import { Turn, type Outcome, type Services } from './turn';
import { waitToRepeat } from './waiting';
import { abortIfOutOfTime, OutOfTime, pauseOutOfTime, watchWorkingTime } from './working-time';

/** The one loop of the Manager, leads and workers. Everything that it knows is in the actor's record. */
async function nextStep(turn: Turn): Promise<Outcome> {
  const { lease } = turn;
  if (isInterrupted(turn.actor)) await recover(turn);
  if (lease.signal.reason instanceof OutOfTime) return pauseOutOfTime(turn, lease.signal.reason);
  if (lease.signal.aborted || lease.stopping.aborted) return handOver(turn);
  turn.services.bus.outages.requireRoom();

  if (turn.actor.brings.length > 0) await bringIn(turn);
  if (turn.playback && turn.actor.awaits_reply) return playModel(turn);
  await takeInbox(turn);
  const ready = readyCalls(turn);
  if (ready.length > 0) return runCalls(turn, ready);

  await interruptWaits(turn);
  const { unread, calls } = turn.actor;
  if (unread && calls.every((call) => call.detached))
    return turn.playback ? playModel(turn) : turn.agent.a2a ? relay(turn) : think(turn);

  return turn.commit((step) => turn.park(step));
}

async function bringIn(turn: Turn): Promise<void> {
  const note = await turn.services.toolbox.bringIn(turn.contextFor({ id: 'start' }));
  await turn.commit((step) => {
    step.actor.brings = [];
    tell(step, note);
  });
}

/** Leaves the work to another process at once, or for good if it is over. */
function handOver(turn: Turn): Promise<Outcome> {
  return turn.commit(async ({ change }): Promise<Outcome> => {
    turn.lease.release(change, (await turn.standing(change)) === 'over' ? null : 0);
    return 'parked';
  });
}

export async function takeTurn(services: Services, lease: Lease): Promise<void> {
  const turn = await Turn.open(services, lease);
  if (!turn) {
    return lease.commit(async (change) => {
      const madeMeanwhile = await change.get(actors(lease.turn.run, lease.turn.actor));
      lease.release(change, madeMeanwhile ? 0 : null);
    });
  }
  const done = new AbortController();
  try {
    if (turn.actor.trouble && (await takeAppliedConnections(turn))) return;
    await turn.equip();
    lease.actsOutside = () =>
      turn.actor.calls.some((call) => call.state === 'started' && actsOutside(turn, call));
    for (const name of MEMORY_TOOLS) turn.outside.add(name);
    if (!turn.playback) {
      if (readyCalls(turn).some(({ tool }) => tool !== SUBMIT)) await abortIfOutOfTime(turn);
      void watchWorkingTime(services.bus, turn.run, turn.clock, done.signal, (reason) => lease.abort(reason));
    }
    while ((await nextStep(turn)) === 'go on');
  } catch (error) {
    if (error instanceof Superseded) throw error;
    if (error instanceof TroubledCall) await waitToRepeat(turn, error);
    else await (error instanceof Problem && !isOutage(error) ? failTurn(turn, error) : backOff(turn, error));
  } finally {
    done.abort();
  }
}
