import { recordKind, type Change, type Timer } from '@convoke/bus';
import { durationMs, type Approval, type ApprovalRequest, type ApprovalStatus } from '@convoke/contracts';
import { z } from 'zod';
import { audit } from '../access/audit';
import { actors } from '../actors/actors';
import { deliver } from '../actors/inbox';
import { SKILL_INSTALLER } from '../definitions/skills';
import { conclude, conclusions } from '../runs/runs';
import {
  APPROVAL_INDEX,
  approvalIndexMember,
  approvals,
  auditedOf,
  PENDING_APPROVAL_INDEX,
} from './approvals';

export const EXPIRY_TIMER = 'expiry';
export const REMINDER_TIMER = 'reminder';
/** Who is recorded for what no human decided. No human's name has brackets. */
const AUTO = '(approval_mode: auto)';
const RUNTIME = '(expiry)';
const MIN_REMINDER_MS = 1000;
/** These are the last thing that a run does, so refusing one ends it. */
const FINAL_SUBJECTS: Partial<Record<Approval['kind'], string>> = {
  message: 'the answer',
  git: 'the git write',
};

/** With two replicas, a withdrawal can overtake its request. */
const earlyWithdrawals = recordKind('early-withdrawal', { owner: 'approval', schema: () => z.literal(true) });

const timer = (kind: string, { run_id, id }: Approval): Timer => ({
  service: 'approval',
  kind,
  run: run_id,
  id,
});

export async function openApproval(change: Change, request: ApprovalRequest): Promise<void> {
  const run = change.space;
  const ends = await Promise.all([
    change.get(approvals(run, request.id)),
    change.get(earlyWithdrawals(run, request.id)),
    change.get(conclusions(run)),
  ]);
  if (ends.some(Boolean)) return;
  const { expires } = request.terms;
  const approval: Approval = {
    ...request,
    run_id: run,
    status: 'pending',
    decisions: [],
    created_at: change.nowIso,
    expires_at: expires
      ? new Date(Math.min(change.now + durationMs(expires), Date.UTC(9999, 0))).toISOString()
      : null,
    decided_at: null,
  };
  change.index(APPROVAL_INDEX, approvalIndexMember(approval));
  if (request.auto) {
    approval.decisions.push({ by: AUTO, verdict: 'approve', note: null, at: change.nowIso });
    audit(change, AUTO, 'approval.approve', approval.id, auditedOf(approval));
    return closeApproval(change, approval, 'approved', AUTO);
  }
  change.put(approvals(run, approval.id), approval);
  change.index(PENDING_APPROVAL_INDEX, approvalIndexMember(approval));
  change.emit('approval.opened', { approval });
  if (approval.expires_at)
    change.schedule(timer(EXPIRY_TIMER, approval), Date.parse(approval.expires_at) - change.now);
  scheduleReminder(change, approval);
}

/** Records the outcome and sends it to whoever asked, in one commit. With `stop`, or for a refused answer, the run ends. */
export async function closeApproval(
  change: Change,
  approval: Approval,
  status: Exclude<ApprovalStatus, 'pending'>,
  by: string,
  stop = false,
): Promise<void> {
  const run = change.space;
  Object.assign(approval, { status, decided_at: change.nowIso } satisfies Partial<Approval>);
  change.put(approvals(run, approval.id), approval);
  change.unindex(PENDING_APPROVAL_INDEX, approvalIndexMember(approval));
  for (const kind of [EXPIRY_TIMER, REMINDER_TIMER]) change.unschedule(timer(kind, approval));
  change.emit('approval.changed', { approval });
  if (status === 'cancelled') return;

  const note = approval.decisions.flatMap((decision) => decision.note || []).join('\n') || null;
  const refused = status === 'rejected' || status === 'expired';
  const final = FINAL_SUBJECTS[approval.kind];
  if (stop || (refused && final)) {
    const subject = final ?? `${approval.agent}'s ${approval.tool}`;
    const reason =
      status === 'expired'
        ? `Nobody approved ${subject} in time`
        : `${by} rejected ${subject}${note ? `: ${note}` : ''}`;
    await conclude(change, { status: 'rejected', answer: null, reason });
    return;
  }
  if (approval.actor === SKILL_INSTALLER) change.emit('skills.requested', {});
  const actor = await change.peek(actors(run, approval.actor));
  if (actor) deliver(change, actor, { type: 'decision', approval: approval.id, status, by, note });
}

async function pending(change: Change, id: string): Promise<Approval | undefined> {
  const approval = await change.get(approvals(change.space, id));
  return approval?.status === 'pending' ? approval : undefined;
}

export async function withdrawApproval(change: Change, id: string): Promise<void> {
  const approval = await change.get(approvals(change.space, id));
  if (!approval) change.put(earlyWithdrawals(change.space, id), true);
  else if (approval.status === 'pending') await closeApproval(change, approval, 'cancelled', RUNTIME);
}

export async function expireApproval(change: Change, id: string): Promise<void> {
  const approval = await pending(change, id);
  if (!approval) return;
  audit(change, RUNTIME, 'approval.expire', id, auditedOf(approval));
  await closeApproval(change, approval, 'expired', RUNTIME);
}

export async function remindApprovers(change: Change, id: string): Promise<void> {
  const approval = await pending(change, id);
  if (!approval) return;
  change.emit('approval.reminded', { id });
  scheduleReminder(change, approval);
}

function scheduleReminder(change: Change, approval: Approval): void {
  const every = approval.terms.remind_every;
  if (every) change.schedule(timer(REMINDER_TIMER, approval), Math.max(durationMs(every), MIN_REMINDER_MS));
}

/** For a run that has ended. */
export async function withdrawPendingApprovals(change: Change): Promise<void> {
  for (const { id, status } of await change.peekAll(approvals))
    if (status === 'pending') await withdrawApproval(change, id);
}
