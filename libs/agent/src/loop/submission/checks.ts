import { STOPPED_CALL } from '@convoke/contracts';
import { termsFor, type Terms } from '@convoke/domain/acceptance';
import type { InboxItem, OpenCall } from '@convoke/domain/actors';
import { SPEND } from '@convoke/domain/budget';
import { journals } from '@convoke/domain/workspaces';
import { endWait, type CheckOutcome, type Step } from '../step';

export const termsOf = ({ turn, driver }: Step): Terms =>
  termsFor(turn, turn.task, { unchecked: driver.allows.uncheckedWork });

/** A submission names a version of the files, so it must wait for the commit that makes that version. */
export const hasUncommittedFiles = ({ change }: Step): boolean =>
  change.appended(journals(change.space)).length > 0;

/** Records that a submission's check begins. */
export function announceCheck({ turn, change, actor }: Step, call: OpenCall, command: string): void {
  const approval = call.approval?.kind === 'tool' ? call.approval.id : null;
  change.emit('tool.started', {
    ...turn.who,
    call_id: call.id,
    tool: 'check',
    arguments: { command },
    approval,
  });
  if (actor.task) call.state = 'started';
}

export async function recordCheck(
  step: Step,
  call: OpenCall,
  { passed, detail, ms }: CheckOutcome,
): Promise<void> {
  const { turn, change, driver } = step;
  await driver.checked?.(step);
  endWait(step);
  change.cover(SPEND.workedMs, ms);
  const about = { ...turn.who, call_id: call.id, tool: 'check' };
  change.emit('tool.finished', { ...about, outcome: passed ? 'ok' : 'failed', output: detail });
}

const isOnRunner = ({ state, check }: OpenCall) => state === 'sent' && check !== undefined && !check.result;

export function takeCheckResult(
  { actor }: Step,
  { call_id, version, result }: InboxItem & { type: 'check result' },
): void {
  const call = actor.calls.find(({ id }) => id === call_id);
  if (!call || !isOnRunner(call) || call.check?.version !== version) return;
  call.check = { version, result };
  call.state = 'cleared';
}

/** News that comes while a lead's files are checked is read at once, and may lead to more work. */
export function dropCheckForNews(step: Step): void {
  if (step.actor.unread) dropCheck(step);
}

export function dropCheck({ turn, change, actor }: Step): void {
  const call = actor.calls.find((each) => isOnRunner(each) || each.check?.result);
  if (!call) return;
  const about = { ...turn.who, call_id: call.id, tool: 'check' };
  change.emit('tool.finished', { ...about, outcome: 'unknown', output: STOPPED_CALL });
  delete call.check;
  call.state = 'cleared';
}
