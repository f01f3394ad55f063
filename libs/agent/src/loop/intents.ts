import type { OpenCall } from '@convoke/domain/actors';
import { startsBackground } from './background';
import { planRefusal } from './plans';
import { settle } from './results';
import type { Step } from './step';

/** A call may have waited since the gate, while a stage closed or a tool was taken away. */
export async function stillAllowed(step: Step, calls: OpenCall[]): Promise<OpenCall[]> {
  const allowed: OpenCall[] = [];
  for (const call of calls) {
    const tool = step.turn.tools.get(call.tool);
    const refusal = tool
      ? tool.effect === 'write' && planRefusal(step.turn, step.actor, call.tool)
      : 'this tool is no longer available.';
    if (refusal) await settle(step, call, 'refused', `Refused: ${refusal}`);
    else allowed.push(call);
  }
  return allowed;
}

/** This consumes the call's approval: it leaves `cleared` for good in the same commit. */
export function recordIntent({ turn, change, actor }: Step, call: OpenCall, state: OpenCall['state']): void {
  const tool = turn.tools.get(call.tool);
  call.state = state;
  if (startsBackground(call)) actor.started_background = true;
  change.emit('tool.started', {
    ...turn.who,
    call_id: call.id,
    tool: call.tool,
    arguments: call.arguments,
    approval: call.approval?.id ?? null,
    outside: tool?.outside ? tool.effect : undefined,
  });
}
