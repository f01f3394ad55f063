import type { EventData, Image } from '@convoke/contracts';
import { transcripts, type OpenCall } from '@convoke/domain/actors';
import type { Refusals } from '@convoke/domain/workspaces';
import { lateResultOf } from '../context/history';
import { keepHumanWords } from '../context/human-words';
import { giveUp } from './giving-up';
import { judgeProgress } from './progress';
import { SUBMIT } from './submission/submit-call';
import { endWait, type Step } from './step';

export type CallOutcome = EventData<'tool.finished'>['outcome'];

export const UNKNOWN_OUTCOME =
  'The outcome of this call is unknown: it was interrupted after it started, and was not repeated. ' +
  'It may or may not have taken effect outside the workspace; its changes to files were not kept. Check before you call it again.';

/** Adds a message for the model to read at its next step. A human's is `pinned`. */
export function tell(
  step: Step,
  text: string,
  { pinned = false, urgent = true, images = [] as Image[] } = {},
): void {
  const { change, actor } = step;
  if (pinned) keepHumanWords(step, text);
  change.append(transcripts(change.space, actor.thread), {
    role: 'user',
    text,
    ...(pinned && { pinned }),
    ...(images.length > 0 && { images }),
  });
  actor.unread ||= urgent;
}

/** Gives a call the one tool message that the transcript owes it. */
export function answerCall(
  { change, actor }: Step,
  call: Pick<OpenCall, 'id' | 'detached'>,
  text: string,
): void {
  change.append(transcripts(change.space, actor.thread), { role: 'tool', call_id: call.id, text });
  call.detached = true;
  actor.unread = true;
}

/** Records a call's result and closes it. */
export async function settle(
  step: Step,
  call: OpenCall,
  outcome: CallOutcome,
  rawOutput: string,
  { urgent = !call.quiet, version, refused }: { urgent?: boolean; version?: number; refused?: Refusals } = {},
): Promise<void> {
  const { turn, change, actor } = step;
  const output = turn.services.secrets.redact(rawOutput) || '(no output)';
  endWait(step);
  actor.calls = actor.calls.filter(({ id }) => id !== call.id);
  change.emit('tool.finished', {
    ...turn.who,
    call_id: call.id,
    tool: call.tool,
    outcome,
    output,
    version,
    refused,
  });
  if (call.tool === 'ask_human' && outcome === 'ok')
    keepHumanWords(step, `${actor.agent} asked: ${String(call.arguments.question)}\n${output}`);

  const { warning, stop } = judgeProgress(actor, call, {
    output,
    failed: outcome === 'failed',
    changedFiles: version !== undefined,
  });
  const text = [output, call.remark, warning].filter(Boolean).join('\n\n');
  if (!call.detached) answerCall(step, call, text);
  else
    tell(step, call.tool === SUBMIT ? text : `${lateResultOf(call.tool)}\n${text}`, {
      urgent,
    });
  if (!stop) return;
  change.emit('run.notice', { task: actor.task, text: `${actor.agent} was stopped: ${stop}` });
  await giveUp(step, stop);
}
