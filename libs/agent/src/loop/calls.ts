import { crashPoint, isOutage } from '@convoke/bus';
import { makesTask, messageOf, Problem, STOPPED_WORK, type EventData } from '@convoke/contracts';
import type { OpenCall } from '@convoke/domain/actors';
import { SPEND } from '@convoke/domain/budget';
import { ATTRIBUTES } from '@convoke/platform';
import pMap from 'p-map';
import { startsBackground } from './background';
import { budgetSpent, reserveDelegations } from './budget';
import { recordChanges } from './files/file-changes';
import { fitOutput } from './files/long-output';
import { asShownTo, withMasksRestored } from './files/masks';
import { actsOutside } from './outside';
import { planRefusal } from './plans';
import { awaitCue, playResult, resultFor, takeCue } from '../drivers/recording/playing';
import { settle, tell } from './results';
import { submit, SUBMIT } from './submission/submission';
import type { BoardTool, LocalTool, ToolResult } from '../tools/tool';
import type { Outcome, Step, Turn } from './turn';

const MAX_PARALLEL_READS = 8;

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
export function readyCalls(turn: Turn, { calls, unread } = turn.actor): OpenCall[] {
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

export async function runCalls(turn: Turn, ready: OpenCall[]): Promise<Outcome> {
  const [first] = ready as [OpenCall];
  if (first.tool === SUBMIT) return submit(turn, first);
  if (turn.playback && !isForBoard(turn, first)) return playCall(turn, ready);
  const outcome = await turn.begin((step) =>
    startCalls(
      step,
      step.actor.calls.filter(({ id }) => ready.some((call) => call.id === id)),
    ),
  );
  await finishCalls(turn);
  return outcome;
}

const isForBoard = (turn: Turn, call: OpenCall) => ['board', 'alone'].includes(mannerOf(turn, call));

/** Records that the calls start. Those that run here are then for `finishCalls`. */
export async function startCalls(step: Step, ready: OpenCall[]): Promise<Outcome> {
  const [first] = ready;
  if (!first || first.tool === SUBMIT || step.turn.services.bus.outages.fullDisk()) return 'go on';
  const allowed = await stillAllowed(step, ready);
  if (isForBoard(step.turn, first)) return askBoard(step, allowed);
  for (const call of allowed) recordIntent(step, call, 'started');
  return 'go on';
}

export async function finishCalls(turn: Turn): Promise<void> {
  const started = turn.actor.calls.filter(({ state }) => state === 'started');
  await pMap(started, (call) => execute(turn, call), {
    concurrency: MAX_PARALLEL_READS,
    stopOnError: false,
  }).catch((error: AggregateError) => {
    throw error.errors[0];
  });
}

/** In a replay a call waits for its cue. Then Convoke's own tools run again, and the others are not called. */
async function playCall(turn: Turn, ready: OpenCall[]): Promise<Outcome> {
  const cued = ready.find((call) => resultFor(turn, call));
  const result = cued && resultFor(turn, cued);
  if (!result) return awaitCue(turn);
  const outcome = await turn.begin(async (step): Promise<Outcome> => {
    await takeCue(step);
    const [call] = await stillAllowed(
      step,
      step.actor.calls.filter(({ id }) => id === cued.id),
    );
    if (call) recordIntent(step, call, 'started');
    if (call && turn.outside.has(call.tool)) await playResult(step, call, result);
    return 'go on';
  });
  const own = turn.actor.calls.find(({ state }) => state === 'started');
  if (own) await execute(turn, own);
  return outcome;
}

/** A call may have waited since the gate, while a stage closed or a tool was taken away. */
async function stillAllowed(step: Step, calls: OpenCall[]): Promise<OpenCall[]> {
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
function recordIntent({ turn, change, actor }: Step, call: OpenCall, state: OpenCall['state']): void {
  call.state = state;
  if (startsBackground(call)) actor.started_background = true;
  change.emit('tool.started', {
    ...turn.who,
    call_id: call.id,
    tool: call.tool,
    arguments: call.arguments,
    approval: call.approval?.id ?? null,
    outside: turn.outside.has(call.tool) ? turn.tools.get(call.tool)?.effect : undefined,
  });
}

async function askBoard(step: Step, calls: OpenCall[]): Promise<Outcome> {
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
  if (commands.length > 0 && !actor.unread && !actor.interrupted && readyCalls(turn, actor).length === 0)
    return turn.park(step);
  // Tasks that the budget did allow are let finish first, or the pause would stop them too.
  if (commands.length > 0 || asked.length === 0) return 'go on';
  if (actor.calls.some(({ state, tool }) => state === 'waiting' && tool === 'delegate'))
    return turn.park(step);
  return budgetSpent(step, `all ${turn.run.budget.max_delegations} delegations of max_delegations are used`);
}

async function execute(turn: Turn, call: OpenCall): Promise<void> {
  const { tracing } = turn.services;
  const tool = turn.tools.get(call.tool) as LocalTool;
  if (actsOutside(turn, call)) await turn.lease.confirm();
  const startMs = Date.now();
  const workedMs = turn.clock.stopwatch();
  crashPoint('tool:intended', call.tool);
  const result = await attempt(turn, tool, call);
  crashPoint('tool:ran', call.tool);
  // What an aborted call returns says nothing of its effects. Recovery decides what it means.
  if (turn.lease.signal.aborted) return;
  const { output, kept } = await fitOutput(turn, call, result.output);
  tracing.record({
    name: `execute_tool ${call.tool}`,
    kind: 'internal',
    parent: turn.traceparent,
    startMs,
    error: result.failed ? 'tool_error' : undefined,
    attributes: {
      [ATTRIBUTES.operation]: 'execute_tool',
      [ATTRIBUTES.toolName]: call.tool,
      [ATTRIBUTES.toolCallId]: call.id,
    },
  });

  await turn.commit(async (step) => {
    const open = step.actor.calls.find(({ id }) => id === call.id) as OpenCall;
    step.change.cover(SPEND.workedMs, workedMs());
    step.actor.faults = 0;
    if ((await turn.standing(step.change)) === 'over')
      return settle(step, open, 'failed', `${STOPPED_WORK}\n${output}`);
    const { notes, allLost, ...recorded } = await recordChanges(step, result, {
      overwrites: tool.overwrites ?? false,
      kept,
    });
    await result.record?.(step.change, step.actor);
    // A file tool's "wrote the file" would be false if nothing was kept; a command's output is still true.
    const text = [...(allLost && !turn.outside.has(tool.name) ? [] : [output]), ...notes].join('\n');
    await settle(step, open, result.failed || allLost ? 'failed' : 'ok', text, recorded);
    if (result.images?.length) tell(step, `From your ${call.tool} call:`, { images: result.images });
  });
}

/** A tool's failure is a value that the model can read. Only an outage is thrown, to be tried again. */
async function attempt(
  turn: Turn,
  tool: LocalTool,
  call: OpenCall,
): Promise<ToolResult & { version?: number }> {
  let version: number | undefined;
  const context = turn.contextFor(call);
  const files = async (wanted?: number) => {
    const opened = await context.files(wanted);
    version = opened.version;
    return asShownTo(turn, call, opened);
  };
  try {
    const result = await tool.run(call.arguments, { ...context, files });
    return { ...(await withMasksRestored(turn, call, result)), version };
  } catch (error) {
    if (isOutage(error)) throw error;
    if (!(error instanceof Problem) && !turn.lease.signal.aborted)
      turn.services.log.error({ run_id: turn.run.id, err: error }, `${call.tool} failed`);
    return { failed: true, output: `Error: ${messageOf(error)}` };
  }
}
