import type { AssistantMessage } from '@convoke/contracts';
import { giveUp } from '../loop/giving-up';
import { takeReply } from '../loop/reply';
import type { Next, Step } from '../loop/step';

const NO_USAGE = { input_tokens: 0, cached_tokens: 0, output_tokens: 0 };

/** Takes a reply that no model of Convoke's wrote. It is logged as a step like any other, so that it can be replayed. */
export async function takeRelayedReply(
  step: Step,
  model: string,
  message: AssistantMessage,
  fault: string | null = null,
): Promise<Next> {
  const { turn, change, actor } = step;
  const about = { ...turn.who, step: actor.steps++, model };
  const { text, calls } = message;
  change.emit('model.called', about);
  change.emit('model.replied', {
    ...about,
    text,
    calls,
    usage: NO_USAGE,
    cost_usd: 0,
    fault: fault ?? undefined,
  });
  await takeReply(step, message, fault);
  return 'go on';
}

export async function takeRelayedFailure(step: Step, model: string, why: string): Promise<Next> {
  const { turn, change, actor } = step;
  const about = { ...turn.who, step: actor.steps, model };
  const reason = turn.services.secrets.redact(why);
  change.emit('model.called', about);
  change.emit('model.failed', { ...about, reason, charged_tokens: 0 });
  await giveUp(step, reason);
  return 'go on';
}
