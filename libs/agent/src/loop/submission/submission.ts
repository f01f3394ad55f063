import { MANAGER_TEAM, type Team } from '@convoke/contracts';
import type { OpenCall } from '@convoke/domain/actors';
import { tasks } from '@convoke/domain/board';
import { ruleFor } from '../approval-rules';
import { askHuman } from '../approvals';
import { saveBackgroundWork } from '../background';
import { afterCommit, type Next, type Step } from '../step';
import { submitAnswer } from './answer';
import { hasUncommittedFiles } from './checks';
import { SUBMIT } from './submit-call';
import { submitTask } from './task-result';
import { withdraw } from './withdrawal';

/** Turns a reply with no tool call into the actor's submission. */
export async function openSubmission(step: Step, text: string): Promise<void> {
  const { turn, actor } = step;
  const call: OpenCall = {
    id: `submit-${actor.steps}`,
    step: actor.steps,
    tool: SUBMIT,
    arguments: { text },
    state: 'cleared',
    detached: true,
  };
  saveBackgroundWork(step);
  actor.calls.push(call);
  const check = turn.task?.check;
  const guardedTeam = actor.task ? undefined : await teamThatGuardsMessages(step);
  if (guardedTeam)
    askHuman(step, call, { kind: 'message', tool: 'send_message', arguments: { text } }, guardedTeam);
  else if (check && ruleFor(turn, 'run_command', { command: check }))
    askHuman(step, call, { kind: 'tool', tool: 'run_command', arguments: { command: check } });
  if (call.state === 'asked') actor.owes_reply = [];
}

/** A team's rule on outgoing messages also holds when its work goes out in the Manager's answer. */
export async function teamThatGuardsMessages({ turn, change }: Step): Promise<Team | undefined> {
  const guarding = turn.snapshot.teams.filter(({ policies }) => policies.require_approval_for_messages);
  if (guarding.length === 0 || turn.run.team !== MANAGER_TEAM) return guarding[0];
  const involved = new Set([MANAGER_TEAM, ...(await change.peekAll(tasks)).map(({ team }) => team)]);
  const bound = guarding.filter(({ name }) => involved.has(name));
  return bound.find(({ policies }) => policies.approval_mode === 'manual') ?? bound[0];
}

export async function submit(step: Step, call: OpenCall): Promise<Next> {
  const { turn, actor } = step;
  if (actor.unread && !call.approval) return withdraw(step, call);
  if (hasUncommittedFiles(step)) return afterCommit();
  return turn.task ? submitTask(step, turn.task, call) : submitAnswer(step, call);
}
