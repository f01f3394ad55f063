import type { AssistantMessage } from '@convoke/contracts';
import { verdictOf } from '@convoke/domain/acceptance';
import { HUMAN, NOBODY, transcripts } from '@convoke/domain/actors';
import { describeUnfinished, delegationCounts, NO_DELEGATIONS, tasks } from '@convoke/domain/board';
import { gate } from './gate';
import { strike } from './giving-up';
import { stageRefusal } from './plans';
import { narratesProgress } from '../context/prompt';
import { tell } from './results';
import { openSubmission, teamThatGuardsMessages } from './submission/submission';
import type { Step } from './step';

const MAX_CALLS_IN_REPLY = 200;

/** Decides what a model's reply means. `fault` says why it cannot be used, if it cannot. */
export async function takeReply(step: Step, message: AssistantMessage, fault: string | null): Promise<void> {
  const { change, actor } = step;
  const unusable =
    fault ??
    (message.calls.length > MAX_CALLS_IN_REPLY
      ? `Make at most ${MAX_CALLS_IN_REPLY} tool calls in one reply. None was run.`
      : null);
  change.append(transcripts(change.space, actor.thread), unusable ? { ...message, calls: [] } : message);
  actor.unread = false;
  actor.interrupted = null;
  if (unusable) return refuse(step, unusable);
  if (message.calls.length === 0) return takePlainReply(step, message.text);

  const narrates = narratesProgress(step.turn) && !(await teamThatGuardsMessages(step));
  if (message.text.trim() && (narrates || actor.owes_reply.includes(HUMAN)))
    await answerSenders(step, message.text, [HUMAN]);
  const faults: (string | undefined)[] = [];
  for (const call of message.calls) faults.push(await gate(step, call));
  if (faults.every(Boolean)) await strike(step, faults[0] as string);
  else actor.strikes = 0;
}

async function refuse(step: Step, why: string): Promise<void> {
  tell(step, why);
  await strike(step, why);
}

/** A reply with no call submits the result, unless work is still open. */
async function takePlainReply(step: Step, text: string): Promise<void> {
  const { turn, change, actor } = step;
  const delegated = (await change.peek(delegationCounts(turn.run.id, actor.id))) ?? NO_DELEGATIONS;
  if (delegated.open === 0 && actor.calls.length === 0) {
    const refusal =
      actor.kind === 'reviewer' && !verdictOf(text)
        ? 'Begin your reply with the word ACCEPT or REJECT, then give your reasons.'
        : stageRefusal(turn, actor);
    if (refusal) return refuse(step, refusal);
    actor.strikes = 0;
    return openSubmission(step, text);
  }

  const answered = actor.owes_reply.length > 0;
  if (answered) await answerSenders(step, text, actor.owes_reply);
  const newsWillCome = delegated.moving > 0 || actor.calls.length > 0;
  // Told once, an agent that still has nothing to do but wait is simply parked.
  if (newsWillCome && (answered || actor.told_of_open_tasks || delegated.open === 0)) return;

  const open = describeUnfinished(await change.peekAll(tasks), actor.id);
  actor.told_of_open_tasks = true;
  if (newsWillCome)
    return tell(
      step,
      `You cannot finish yet. These tasks are open:\n${open}\nCall wait_for_teammates, or cancel them with update_task.`,
    );
  await refuse(
    step,
    `You cannot finish yet. These tasks are open, and nobody is working on them:\n${open}\nAssign or cancel them with update_task.`,
  );
}

async function answerSenders(step: Step, text: string, senders: string[]): Promise<void> {
  const { turn, change, actor } = step;
  actor.owes_reply = actor.owes_reply.filter((sender) => !senders.includes(sender));
  // The top agent's word on a teammate's reply is meant for the human who asked in the first place.
  const toHuman =
    senders.includes(HUMAN) ||
    (senders.includes(NOBODY) && !actor.task && !(await teamThatGuardsMessages(step)));
  if (toHuman) change.emit('agent.said', { ...turn.who, text });
  const commands = senders
    .filter((sender) => sender !== HUMAN && sender !== NOBODY)
    .map((to) => ({ call_id: null, command: { type: 'message' as const, to, text } }));
  if (commands.length > 0) change.emit('board.asked', { actor: actor.id, commands });
}
