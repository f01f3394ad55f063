import { crashPoint, isOutage } from '@convoke/bus';
import { messageOf, Problem, STOPPED_WORK } from '@convoke/contracts';
import type { OpenCall } from '@convoke/domain/actors';
import { SPEND } from '@convoke/domain/budget';
import { ATTRIBUTES } from '@convoke/platform';
import pMap from 'p-map';
import type { LocalTool, ToolResult } from '../tools/tool';
import { recordChanges } from './files/file-changes';
import { fitOutput } from './files/long-output';
import { asShownTo, withMasksRestored } from './files/masks';
import { actsOutside } from './outside';
import { settle, tell } from './results';
import { endWait, openCall, standingOf, type Effect, type Next, type Rule } from './step';
import type { Turn } from './turn';

const MAX_PARALLEL_READS = 8;

/** Runs calls whose intents are recorded. Each result is committed as it comes, and the last with the next decision. */
export const runTools =
  (turn: Turn, calls: OpenCall[]): Effect =>
  async (record) => {
    if (calls.length === 1) return execute(turn, calls[0] as OpenCall);
    let running = calls.length;
    let last: Rule | undefined;
    const run = async (call: OpenCall) => {
      const result = await execute(turn, call);
      if (--running === 0) last = result;
      else if (result) await record(result);
    };
    await pMap(calls, run, { concurrency: MAX_PARALLEL_READS, stopOnError: false }).catch(
      async (error: AggregateError) => {
        if (last) await record(last);
        throw error.errors[0];
      },
    );
    return last;
  };

async function execute(turn: Turn, call: OpenCall): Promise<Rule | undefined> {
  const tool = turn.tools.get(call.tool) as LocalTool;
  if (actsOutside(turn, call)) await turn.lease.confirm();
  const startMs = Date.now();
  const workedMs = turn.clock.stopwatch();
  crashPoint('tool:intended', call.tool);
  const result = await attempt(turn, tool, call);
  crashPoint('tool:ran', call.tool);
  // What an aborted call returns says nothing of its effects. Recovery decides what it means.
  if (turn.lease.signal.aborted) return undefined;
  if (result.lookAgainMs !== undefined) return lookAgain(call, result.lookAgainMs);
  const { output, kept } = await fitOutput(turn, call, result.output);
  turn.services.tracing.record({
    name: `execute_tool ${call.tool}`,
    kind: 'internal',
    parent: turn.traceparent,
    startMs: call.polling?.since ?? startMs,
    error: result.failed ? 'tool_error' : undefined,
    attributes: {
      [ATTRIBUTES.operation]: 'execute_tool',
      [ATTRIBUTES.toolName]: call.tool,
      [ATTRIBUTES.toolCallId]: call.id,
    },
  });

  return async (step): Promise<Next> => {
    const open = openCall(step, call);
    step.change.cover(SPEND.workedMs, workedMs());
    step.actor.faults = 0;
    if ((await standingOf(step)) === 'over') {
      await settle(step, open, 'failed', `${STOPPED_WORK}\n${output}`);
      return 'go on';
    }
    const { notes, allLost, ...recorded } = await recordChanges(step, result, {
      overwrites: tool.overwrites ?? false,
      kept,
    });
    await result.record?.(step.change, step.actor);
    // A file tool's "wrote the file" would be false if nothing was kept; a command's output is still true.
    const text = [...(allLost && !tool.outside ? [] : [output]), ...notes].join('\n');
    await settle(step, open, result.failed || allLost ? 'failed' : 'ok', text, recorded);
    const unheard = tool.isDoneByAgent ? [...notes, ...(result.alerts ?? [])] : [];
    if (unheard.length > 0) tell(step, step.turn.services.secrets.redact(unheard.join('\n')));
    if (result.images?.length) tell(step, `From your ${call.tool} call:`, { images: result.images });
    return 'go on';
  };
}

const lookAgain =
  (call: OpenCall, inMs: number): Rule =>
  (step) => {
    const open = openCall(step, call);
    const { now } = step.change;
    open.state = 'cleared';
    open.polling = { since: open.polling?.since ?? now, next_at: now + inMs };
    step.actor.faults = 0;
    endWait(step);
    return 'go on';
  };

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
    const output = `Error: ${messageOf(error)}`;
    return { failed: true, output, alerts: [output] };
  }
}
