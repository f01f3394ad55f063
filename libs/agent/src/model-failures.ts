import { retryDelayMs, type ModelFailure } from '@convoke/models';
import { giveUp } from './giving-up';
import type { Identity } from './tool';
import type { Step } from './turn';

const MAX_OVERFLOWS = 5;
/** With another model at hand, a failing one gets fewer tries. */
const TRIES_BEFORE_FALLBACK = 3;
const SMALLEST_LIKELY_WINDOW = 4096;

/** The gateway gives every agent a model when it fixes the run's snapshot. */
export const modelsOf = ({ agent, team }: Identity): string[] => [
  agent.model ?? team.models.default_model ?? '',
  ...agent.fallback_models,
];

/** Decides what follows a failed model call: a smaller request, a wait, the next model, or failure. */
export async function takeFailure(step: Step, failure: ModelFailure, requestTokens: number): Promise<void> {
  const { turn, change, actor } = step;
  const { model } = actor;
  const [current, fallback] = modelsOf(turn).slice(model.index);

  if (failure.kind === 'overflow' && ++model.overflows <= MAX_OVERFLOWS) {
    const first = failure.contextWindow ?? Math.max(requestTokens, SMALLEST_LIKELY_WINDOW);
    model.window = model.window === null ? first : Math.floor(Math.min(model.window, first) * 0.8);
    return;
  }
  const patient = failure.kind === 'transient' && !(fallback && model.failures + 1 >= TRIES_BEFORE_FALLBACK);
  const delayMs = patient ? retryDelayMs(failure, ++model.failures) : null;
  if (delayMs !== null) {
    model.not_before = change.now + delayMs;
    return;
  }
  if (!fallback) return giveUp(step, failure.reason);
  actor.model = { index: model.index + 1, window: null, failures: 0, overflows: 0, not_before: 0 };
  change.emit('run.notice', {
    task: actor.task,
    text: `${actor.agent} goes on with ${fallback}, because ${current} failed: ${failure.reason}`,
  });
}
