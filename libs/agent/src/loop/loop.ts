import { Superseded } from '@convoke/bus';
import { decide } from './decide';
import { takeInbox } from './inbox';
import { afterCommit, type Driver, type Effect, type Next, type Rule, type Step } from './step';
import type { Turn } from './turn';

/** Past either of these, a commit holds what there is, and the next one decides further. */
const MAX_RETRIES_WITH_DECISION = 4;
const MAX_DECISIONS_IN_COMMIT = 8;

/** The one loop. Each commit records the result of an effect, and opens the next or parks the actor. */
export async function runLoop(turn: Turn, driver: Driver): Promise<void> {
  const record: Parameters<Effect>[0] = async (rule) => void (await commit(turn, driver, rule));
  for (let result: Rule | undefined; ;) {
    const next = await advance(turn, driver, result);
    if (next === 'parked') return;
    result = await next(record);
  }
}

export function commit<T>(turn: Turn, driver: Driver, rule: (step: Step) => T | Promise<T>): Promise<T> {
  return turn.commit((change, actor, retries) => rule({ turn, driver, change, actor, retries }));
}

class DecisionFailed extends Error {}

/** A result is never lost to the decision that follows it: if that fails, the result is committed alone. */
async function advance(turn: Turn, driver: Driver, result?: Rule): Promise<Effect | 'parked'> {
  const recordThen = (then: (step: Step) => Promise<Effect | 'parked'>) =>
    commit(turn, driver, async (step) => {
      const next = (await result?.(step)) ?? 'go on';
      return next === 'go on' ? then(step) : next;
    });
  try {
    return await recordThen((step) =>
      turn
        .withoutWaiting(() => decideNext(step))
        .catch((error: unknown) => {
          throw result && !(error instanceof Superseded) ? new DecisionFailed() : error;
        }),
    );
  } catch (error) {
    if (!(error instanceof DecisionFailed)) throw error;
    return recordThen(() => Promise.resolve(afterCommit()));
  }
}

async function decideNext(step: Step): Promise<Effect | 'parked'> {
  // A decision guards the inbox's length, and a large board's news can come faster than it is made.
  if (step.retries > MAX_RETRIES_WITH_DECISION) {
    if (step.actor.brings.length === 0 && !step.driver.isReplying(step.actor))
      await takeInbox(step, { all: false });
    return afterCommit();
  }
  let next: Next = 'go on';
  for (let made = 0; next === 'go on' && made < MAX_DECISIONS_IN_COMMIT; made++) next = await decide(step);
  return next === 'go on' ? afterCommit() : next;
}
