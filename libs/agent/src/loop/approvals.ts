import {
  clip,
  type ApprovalRequest,
  type ApprovalRule,
  type ApprovalTerms,
  type Team,
} from '@convoke/contracts';
import { type InboxItem, type OpenCall } from '@convoke/domain/actors';
import { approvalId } from '@convoke/domain/approvals';
import { ruleFor } from './approval-rules';
import { giveUp } from './giving-up';
import { clearRepeats } from './progress';
import { settle, UNKNOWN_OUTCOME } from './results';
import { SUBMIT } from './submission/submit-call';
import type { Ask } from '../tools/tool';
import type { Step } from './step';

const MAX_DRAFT_CHARS = 20_000;

/** A rule that names no approvers has the team's, and the team's quorum with them. */
function termsOf({ policies }: Team, rule?: ApprovalRule): ApprovalTerms {
  const named = rule !== undefined && rule.approvers.length > 0;
  return {
    approvers: named ? rule.approvers : policies.approvers,
    quorum: named ? rule.quorum : Math.max(rule?.quorum ?? 1, policies.quorum),
    expires: rule?.expires ?? policies.expires,
    remind_every: rule?.remind_every ?? policies.remind_every,
  };
}

const isCheck = ({ tool, approval }: OpenCall) => tool === SUBMIT && approval?.kind === 'tool';

/** Stops one call until a human decides. The call keeps its arguments, so what is approved is what runs. */
export function askHuman(step: Step, call: OpenCall, ask: Ask, team = step.turn.team): void {
  const { turn, change, actor } = step;
  const id = approvalId(turn.run.id, change.newId());
  const tool = ask.tool ?? call.tool;
  const terms = termsOf(team, ask.rule ?? ruleFor(turn, tool, ask.tool ? ask.arguments : call.arguments));
  // Whether to repeat what may have happened is never decided automatically.
  const auto = team.policies.approval_mode === 'auto' && ask.kind !== 'question' && ask.kind !== 'repeat';
  call.state = 'asked';
  call.approval = { id, kind: ask.kind, ...(ask.kind === 'skill' && { shown: ask.arguments }) };
  const request: ApprovalRequest = {
    id,
    kind: ask.kind,
    team: actor.team,
    agent: actor.agent,
    by_worker: actor.kind === 'worker' || actor.kind === 'reviewer',
    actor: actor.id,
    call_id: call.id,
    tool,
    arguments: turn.services.secrets.redactAll(ask.arguments),
    ...(isCheck(call) && { is_check: true }),
    terms: ask.kind === 'question' ? { ...terms, approvers: [], quorum: 1 } : terms,
    auto,
    revises: actor.revisions[call.tool]?.approval ?? null,
  };
  step.driver.requestApproval(step, request);
}

/** Only the approval service sends decisions, so nothing that a model writes can be one. */
export async function takeDecision(
  step: Step,
  { approval, status, by, note }: InboxItem & { type: 'decision' },
): Promise<void> {
  const { actor } = step;
  const call = actor.calls.find((each) => each.state === 'asked' && each.approval?.id === approval);
  if (!call?.approval) return;
  const notes = [...(actor.revisions[call.tool]?.notes ?? []), ...(note ? [note] : [])];
  delete actor.revisions[call.tool];
  if (status === 'approved' || status === 'answered') {
    call.state = 'cleared';
    call.approval.note = note ?? undefined;
    return;
  }

  const refusal =
    status === 'expired'
      ? 'No human decided in time, so it is refused.'
      : `${by} rejected it.${note ? ` Their note: ${note}` : ''}`;
  if (call.made_before)
    return settle(
      step,
      call,
      'refused',
      `This call was made before the retry, and was not repeated. ${refusal}`,
    );
  if (call.approval.kind === 'repeat')
    return settle(
      step,
      call,
      'unknown',
      `${UNKNOWN_OUTCOME}\nA human was asked whether to repeat it. ${refusal}`,
    );
  if (isCheck(call)) return giveUp(step, `its check was not approved. ${refusal}`);
  if (status !== 'changes_requested') return settle(step, call, 'refused', `This was not done. ${refusal}`);

  actor.revisions[call.tool] = { approval, notes };
  clearRepeats(actor);
  const draft = call.tool === SUBMIT ? String(call.arguments.text) : JSON.stringify(call.arguments);
  const again =
    call.tool === SUBMIT ? 'Reply with the whole revised text' : `Revise it and call ${call.tool} again`;
  const request = [
    `This was not done: ${by} asks for changes. ${again}; a human will look at it again.`,
    `Your draft:\n${clip(draft, MAX_DRAFT_CHARS)}`,
    `All notes so far:\n${notes.map((each) => `- ${each}`).join('\n')}`,
  ];
  await settle(step, call, 'refused', request.join('\n\n'));
}
