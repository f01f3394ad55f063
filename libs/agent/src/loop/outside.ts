import type { OpenCall } from '@convoke/domain/actors';
import { SUBMIT } from './submission/submit-call';
import { commandsAreConfined } from '../tools/tool';
import type { Turn } from './turn';

/** Whether a call could do harm if it went on beside the actor's next holder. */
export function actsOutside(turn: Turn, call: OpenCall): boolean {
  // A submission is under way while its check runs.
  if (call.tool === SUBMIT) return !commandsAreConfined(turn);
  const tool = turn.tools.get(call.tool);
  if (!tool || !('run' in tool) || tool.isConfined?.(call.arguments, turn)) return false;
  return tool.effect === 'write' && tool.outside === true;
}
