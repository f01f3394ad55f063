import { makesTask, type EventData } from '@convoke/contracts';
import type { Actor, OpenCall } from '@convoke/domain/actors';
import type { BoardTool } from '../tools/tool';
import { budgetSpent, reserveDelegations } from './budget';
import { recordIntent, stillAllowed } from './intents';
import { park, type Next, type Step } from './step';
import { submit } from './submission/submission';
import { SUBMIT } from './submission/submit-call';
import type { Turn } from './turn';

type Manner = 'board' | 'alone' | 'read' | 'write';

function mannerOf(turn: Turn, call: OpenCall): Manner {
  const tool = turn.tools.get(call.tool);
  if (tool && 'command' in tool) return tool.alone ? 'alone' : 'board';
  return tool?.effect ?? 'write';
}

/** A teammate works side by side with the tasks that were delegated before it was spawned. */
const runsBeside = (earlier: OpenCall, call: OpenCall) =>
  call.tool === 'spawn_teammate' && earlier.tool === 'delegate' && earlier.state === 'waiting';

/**
 * The calls to start now. Within one reply, a write waits for what comes before it and holds back what comes
 * after; reads run together; commands for the board go as one batch, which it takes in order.
 */
export function readyCalls(turn: Turn, { calls, unread }: Actor): OpenCall[] {
  const held = new Set<number>();
  const ready: OpenCall[] = [];
  for (const call of calls) {
    const manner = mannerOf(turn, call);
    if (held.has(call.step) || call.state === 'waiting') continue;
    if (call.state !== 'cleared') {
      if (manner !== 'read') held.add(call.step);
      continue;
    }
    // An approved answer stands, but the model first deals with what came while it waited.
    if (call.tool === SUBMIT && !turn.task && call.approval && (unread || calls.length > 1)) continue;
    if (
      manner === 'alone' &&
      calls.find((other) => other.step === call.step && !runsBeside(other, call)) !== call
    ) {
      held.add(call.step);
      continue;
    }
    const [first] = ready;
    if (first && (manner === 'write' || manner === 'alone' || manner !== mannerOf(turn, first))) break;
    ready.push(call);
  }
  return ready;
}

/** Opens the calls that `readyCalls` chose: a submission, commands for the board, or tools that run here. */
export async function startCalls(step: Step, ready: OpenCall[]): Promise<Next> {
  const [first] = ready as [OpenCall];
  if (first.tool === SUBMIT) return submit(step, first);
  if (!['board', 'alone'].includes(mannerOf(step.turn, first))) return step.driver.startCalls(step, ready);
  return askBoard(step, await stillAllowed(step, ready));
}

async function askBoard(step: Step, calls: OpenCall[]): Promise<Next> {
  const { turn, change, actor } = step;
  const asked = calls.map((call) => ({
    call,
    command: (turn.tools.get(call.tool) as BoardTool).command(call.arguments, turn.contextFor(call)),
  }));
  let allowance = await reserveDelegations(step, asked.filter(({ command }) => makesTask(command)).length);
  const commands: EventData<'board.asked'>['commands'] = [];
  for (const { call, command } of asked) {
    if (makesTask(command) && allowance-- <= 0) break;
    const waits =
      ['wait', 'block', 'plan'].includes(command.type) || (command.type === 'create' && command.wait);
    recordIntent(step, call, waits ? 'waiting' : 'sent');
    commands.push({ call_id: call.id, command });
  }
  if (commands.length > 0) change.emit('board.asked', { actor: actor.id, commands });
  if (commands.length > 0 || asked.length === 0) return 'go on';
  // Tasks that the budget did allow are let finish first, or the pause would stop them too.
  if (actor.calls.some(({ state, tool }) => state === 'waiting' && tool === 'delegate')) return park(step);
  return budgetSpent(step, `all ${turn.run.budget.max_delegations} delegations of max_delegations are used`);
}
