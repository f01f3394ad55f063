import { clip } from '@convoke/contracts';
import { MAX_REASON_CHARS } from '@convoke/domain/acceptance';
import { conclude } from '@convoke/domain/runs';
import { endWait, type Step } from './step';

/** An agent is told this many times in a row what was wrong with its reply. The next one fails its task. */
const MAX_STRIKES = 3;

/** Fails the actor's task, or the run if this is its top agent. */
export async function giveUp(step: Step, why: string): Promise<void> {
  const { turn, change, actor } = step;
  if (actor.gave_up) return;
  actor.gave_up = true;
  endWait(step);
  const reason = clip(turn.services.secrets.redact(why), MAX_REASON_CHARS);
  if (actor.task)
    change.emit('board.asked', {
      actor: actor.id,
      commands: [{ call_id: null, command: { type: 'fail', reason } }],
    });
  else await conclude(change, { status: 'failed', answer: null, reason: `${actor.agent} failed: ${reason}` });
}

/** Counts a reply that could not be used. */
export async function strike(step: Step, fault: string): Promise<void> {
  if (++step.actor.strikes <= MAX_STRIKES) return;
  await giveUp(
    step,
    `${step.actor.strikes} unusable replies in a row from the model. The last was told: ${fault}`,
  );
}
