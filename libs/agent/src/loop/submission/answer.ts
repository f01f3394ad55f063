import { countFailedAnswer, explainRejection } from '@convoke/domain/acceptance';
import type { OpenCall } from '@convoke/domain/actors';
import { delegationCounts, describeSetbacks, tasks } from '@convoke/domain/board';
import { conclude } from '@convoke/domain/runs';
import { isInTaskFolder } from '@convoke/domain/workspaces';
import { giveUp } from '../giving-up';
import { settle } from '../results';
import { openCall, park, type CheckOutcome, type Effect, type Next, type Step } from '../step';
import type { Turn } from '../turn';
import { recordCheck, termsOf } from './checks';
import { awaitsGitApproval, propose } from './proposal';
import { withdraw } from './withdrawal';

/** The top agent has no task for the board to judge, so its answer is checked here, by the same rule. */
export async function submitAnswer(step: Step, call: OpenCall): Promise<Next> {
  const { turn, driver } = step;
  const { check } = termsOf(step);
  if (check && !(await hasPassed(turn, call)))
    return (await driver.startCheck(step, call, check)) ?? checkAnswer(step, call, check);
  return awaitsGitApproval(turn, call) ? propose(step, call) : concludeWith(step, call);
}

/** A wait for a human can come between a check and the answer, and the files can change during it. */
async function hasPassed(turn: Turn, { passed_at: checked }: OpenCall): Promise<boolean> {
  if (checked === undefined) return false;
  const history = await turn.services.workspaces.open(turn.run.id);
  for (let version = checked + 1; version <= history.version; version++)
    if (!history.pathsWrittenIn(version).every(isInTaskFolder)) return false;
  return true;
}

const checkAnswer =
  ({ turn, driver }: Step, call: OpenCall, command: string): Effect =>
  async () => {
    const files = await turn.files(call.check?.version);
    const outcome = await driver.runCheck(turn, call, command, files);
    if (turn.lease.signal.aborted) return undefined;
    return async (step): Promise<Next> => {
      await recordCheck(step, call, outcome);
      const open = openCall(step, call);
      delete open.check;
      if (outcome.passed) open.passed_at = files.version;
      else await sendBack(step, open, outcome);
      return 'go on';
    };
  };

async function sendBack(step: Step, call: OpenCall, { detail }: CheckOutcome): Promise<void> {
  const { turn, change, actor } = step;
  const { isFinal, text } = explainRejection({
    agent: turn.agent,
    delegates: actor.kind !== 'worker',
    attempts: await countFailedAnswer(change, turn.run),
    said: String(call.arguments.text),
    evidence: detail,
  });
  if (!isFinal) return settle(step, call, 'failed', text);
  actor.calls = [];
  await giveUp(step, text);
}

/** Guards the inbox and the board, so that a run cannot end with a message unread or a task open. */
async function concludeWith(step: Step, call: OpenCall): Promise<Next> {
  const { change, actor } = step;
  const delegated = await change.get(delegationCounts(change.space, actor.id));
  if (delegated?.open) return withdraw(step, call);
  const next = await park(step);
  if (next !== 'parked') return next;

  const setbacks = delegated ? describeSetbacks(await change.peekAll(tasks), '; ') : '';
  actor.calls = [];
  await conclude(change, {
    status: setbacks ? 'completed_with_failures' : 'completed',
    answer: String(call.arguments.text),
    reason: setbacks || null,
  });
  return next;
}
