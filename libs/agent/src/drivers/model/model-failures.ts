import type { Trouble } from '@convoke/contracts';
import type { Actor } from '@convoke/domain/actors';
import type { ModelFailure } from '@convoke/models';
import { giveUp } from '../../loop/giving-up';
import type { Identity } from '../../tools/tool';
import type { Next, Step } from '../../loop/step';
import { waitFor } from '../../loop/waiting';

const MAX_OVERFLOWS = 5;
/** With another model at hand, a failing one gets so many tries, and no long wait. */
const TRIES_BEFORE_FALLBACK = 3;
const MAX_WAIT_BEFORE_FALLBACK_MS = 20_000;
const SMALLEST_LIKELY_WINDOW = 4096;

/** The gateway gives every agent a model when it fixes the run's snapshot. */
export const modelsOf = ({ agent, team }: Identity): string[] => [
  agent.model ?? team.models.default_model ?? '',
  ...agent.fallback_models,
];

const startOn = (index: number): Actor['model'] => ({ index, window: null, failures: 0, overflows: 0 });

/** Decides what follows a failed model call: a smaller request, the next model, a wait, or failure. */
export async function takeFailure(step: Step, failure: ModelFailure, requestTokens: number): Promise<Next> {
  const { turn, change, actor } = step;
  const { model } = actor;
  const models = modelsOf(turn);
  const [current = '', fallback] = models.slice(model.index);
  const { reason, retryAfterMs } = failure;

  if (failure.kind === 'overflow' && ++model.overflows <= MAX_OVERFLOWS) {
    const first = failure.contextWindow ?? Math.max(requestTokens, SMALLEST_LIKELY_WINDOW);
    model.window = model.window === null ? first : Math.floor(Math.min(model.window, first) * 0.8);
    return 'go on';
  }
  const trouble: Trouble | undefined = failure.trouble && {
    kind: failure.trouble,
    subject: current,
    source: { kind: 'model', name: current },
    reason,
  };
  const patient =
    models.length === 1 ||
    (failure.kind === 'transient' &&
      !model.all_failed &&
      ++model.failures < TRIES_BEFORE_FALLBACK &&
      (retryAfterMs ?? 0) <= MAX_WAIT_BEFORE_FALLBACK_MS);
  if (trouble && patient) return waitFor(step, { ...trouble, retryAfterMs });

  const passing = model.passing ?? trouble;
  if (fallback) {
    actor.model = { ...startOn(model.index + 1), passing, all_failed: model.all_failed };
    if (!model.all_failed)
      change.emit('run.notice', {
        task: actor.task,
        text: `${actor.agent} goes on with ${fallback}, because ${current} failed: ${reason}`,
      });
    return 'go on';
  }
  if (!passing) {
    await giveUp(step, reason);
    return 'go on';
  }
  // Any of them may be the first to come back, so each try goes through them all.
  actor.model = { ...startOn(0), all_failed: true };
  return waitFor(step, passing);
}
