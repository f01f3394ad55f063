import { setTimeout as sleep } from 'node:timers/promises';
import type { Change, Bus, Lease } from '@convoke/bus';
import { TOP_ACTOR } from '@convoke/contracts';
import { actors, deliver, halts, steer, turnOf } from '@convoke/domain/actors';
import {
  conclude,
  conclusions,
  recordedInputs,
  playbacks,
  replayPlans,
  withheldApprovals,
  type RecordedInput,
  type ReplayPlan,
} from '@convoke/domain/runs';

const LOOK_AGAIN_MS = 4;
const DIFFERS = { status: 'failed', answer: null, reason: 'The replay differs from its recording.' } as const;

/**
 * Gives a replay its recorded inputs one at a time, each once all that the last set off has come to rest. So agents that
 * worked side by side take their steps in the recorded order, while the gate and the board decide afresh.
 */
export async function replay(bus: Bus, lease: Lease): Promise<void> {
  const { run } = lease.turn;
  await lease.claim();
  for (let more = true; more;) {
    if (lease.signal.aborted || lease.stopping.aborted)
      return lease.commit((change) => lease.release(change, 0));
    if (!(await bus.read.isAlone(lease.turn))) {
      await sleep(LOOK_AGAIN_MS);
      continue;
    }
    more = await lease.commit(async (change) => {
      const goesOn = !(await change.get(conclusions(run))) && (await advance(bus, change));
      if (!goesOn) lease.release(change);
      return goesOn;
    });
  }
}

/** Returns whether there is more to play. */
async function advance(bus: Bus, change: Change): Promise<boolean> {
  const run = change.space;
  const { given, cue: untaken } = await change.require(playbacks(run));
  const plan = await change.require(replayPlans(run));
  const [input] = await bus.read.items(recordedInputs(run), given, given);
  if (untaken && !(await change.get(halts(run, addresseeOf(untaken))))) await conclude(change, DIFFERS);
  else if (!input) await finish(change, plan);
  else {
    change.put(playbacks(run), { given: given + 1, cue: await give(change, input), version: plan.version });
    return true;
  }
  return false;
}

const addresseeOf = ({ data }: RecordedInput): string =>
  'approval' in data ? data.approval.actor : 'actor' in data ? data.actor : TOP_ACTOR;

/** Does what a human did. Any other input, and one that does not fit, is returned: it is for its actor to take. */
async function give(change: Change, input: RecordedInput): Promise<RecordedInput | null> {
  const run = change.space;
  if (input.type === 'task.retry_requested' || input.type === 'task.cancel_requested') {
    change.emit(input.type, input.data);
    return null;
  }
  const actor = await change.get(actors(run, addresseeOf(input)));
  if (!actor || (await change.get(halts(run, actor.id)))) return input;
  if (input.type === 'run.steered') {
    await steer(change, actor, input.data.by, input.data.text);
    return null;
  }
  if (input.type !== 'approval.changed') {
    change.wake(turnOf(run, actor));
    return input;
  }
  const { call_id, status, decisions } = input.data.approval;
  const approval = actor.calls.find(({ id, state }) => id === call_id && state === 'asked')?.approval?.id;
  if (!approval || status === 'pending') return input;
  const note = decisions.flatMap((decision) => decision.note || []).join('\n') || null;
  change.delete(withheldApprovals(run, approval));
  deliver(change, actor, { type: 'decision', approval, status, by: decisions.at(-1)?.by ?? '', note });
  return null;
}

async function finish(change: Change, { then }: ReplayPlan): Promise<void> {
  if ('end' in then) {
    // Only a human's doing is played. Any other end has to come about by itself.
    await conclude(change, ['cancelled', 'rejected'].includes(then.end.status) ? then.end : DIFFERS);
    return;
  }
  const run = change.space;
  const { note } = then.fork;
  change.delete(playbacks(run));
  for (const actor of await change.peekAll(actors)) {
    if (await change.get(halts(run, actor.id))) continue;
    for (const { approval } of actor.calls) {
      const request = approval && (await change.get(withheldApprovals(run, approval.id)));
      if (request) change.emit('approval.requested', { request });
    }
    if (note?.actor === actor.id) await steer(change, actor, note.by, note.text);
    change.wake(turnOf(run, actor));
  }
}
