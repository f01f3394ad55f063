import { HUMAN, type OpenCall } from '@convoke/domain/actors';
import { tell } from '../results';
import type { Next, Step } from '../step';

/** Something came in after the reply was written, so the model gets to read it first. */
export function withdraw(step: Step, call: OpenCall): Next {
  const { turn, change, actor } = step;
  actor.calls = actor.calls.filter(({ id }) => id !== call.id);
  if (
    actor.owes_reply.includes(HUMAN) &&
    !actor.interrupted &&
    !turn.team.policies.require_approval_for_messages
  ) {
    change.emit('agent.said', { ...turn.who, text: String(call.arguments.text) });
    actor.owes_reply = [];
  }
  tell(
    step,
    'Your last reply crossed with the above and was not taken as your result. Take it into account, then reply again in full.',
  );
  return 'go on';
}
