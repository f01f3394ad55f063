import { STOPPED_CALL } from '@convoke/contracts';
import type { LocalTool } from '../tools/tool';
import { settle } from './results';
import { runTools } from './run-tools';
import { openCall, park, standingOf, type Next, type Step } from './step';

/**
 * A call that waits for work elsewhere looks at it now and then, and its actor is parked in between. It is under way,
 * so a pause does not stop it. Undefined if the actor has no such call.
 */
export async function poll(step: Step): Promise<Next | undefined> {
  const { turn, change, actor } = step;
  const call = actor.calls.find(({ state }) => state === 'cleared');
  if (!call?.polling) return undefined;
  if (call.polling.next_at > change.now) return park(step, call.polling.next_at - change.now);
  call.state = 'started';
  return runTools(turn, [call]);
}

/** Calls such work off once the actor's own is over. Undefined if there is none to call off. */
export async function abandonPolled(step: Step): Promise<Next | undefined> {
  const toolOf = (name: string) => step.turn.tools.get(name) as LocalTool | undefined;
  const call = step.actor.calls.find(({ tool }) => toolOf(tool)?.abandon);
  if (!call || (await standingOf(step)) !== 'over') return undefined;
  return async () => {
    await toolOf(call.tool)?.abandon?.(call.arguments);
    return async (next): Promise<Next> => {
      await settle(next, openCall(next, call), 'unknown', STOPPED_CALL);
      return 'go on';
    };
  };
}
