import type { Change } from '@convoke/bus';
import {
  asksForSetupNetwork,
  hasRole,
  Problem,
  type Approval,
  type EventData,
  type Principal,
} from '@convoke/contracts';
import { audit } from '../access/audit';
import { reachesApproval } from '../access/privacy';
import { conclusions } from '../runs/runs';
import { approvals, auditedOf } from './approvals';
import { closeApproval } from './lifecycle';

const STATUS_OF = {
  approve: 'approved',
  reject: 'rejected',
  request_changes: 'changes_requested',
  answer: 'answered',
} as const;

function refuseStranger(human: Principal, approval: Approval): void {
  const { approvers } = approval.terms;
  if (!hasRole(human, 'operator') || !reachesApproval(human, approval))
    throw new Problem('forbidden', `${human.name} may not decide for ${approval.agent}.`);
  if (approvers.length > 0 && !approvers.some((name) => name.toLowerCase() === human.name.toLowerCase())) {
    throw new Problem(
      'forbidden',
      `Only ${approvers.join(', ')} may decide ${approval.id}. Use one of their tokens; \`convoke humans add NAME\` makes one.`,
    );
  }
}

function refuseLate(
  { id, status, decisions, expires_at }: Approval,
  change: Change,
  concluded: boolean,
): void {
  if (status !== 'pending') {
    const by = status === 'expired' || status === 'cancelled' ? '' : ` by ${decisions.at(-1)?.by}`;
    throw new Problem('conflict', `${id} is already decided: ${status.replace('_', ' ')}${by}.`);
  }
  if (concluded) throw new Problem('conflict', `${id} is already decided: its run has ended.`);
  // The timer may not have fired yet, or nothing may have been running when it was due.
  if (expires_at && expires_at <= change.nowIso)
    throw new Problem('conflict', `${id} is already decided: it expired at ${expires_at}.`);
}

/** The first decision stands. Approval takes a quorum of different humans; any other verdict takes one. */
export async function decideApproval(
  change: Change,
  { id, human, verdict, note, stop }: EventData<'approval.decision_requested'>,
): Promise<Approval> {
  const approval = await change.get(approvals(change.space, id));
  if (!approval) throw new Problem('not_found', `There is no approval ${id}.`);
  refuseStranger(human, approval);
  refuseLate(approval, change, (await change.get(conclusions(change.space))) !== undefined);
  if (verdict !== 'reject' && (verdict === 'answer') !== (approval.kind === 'question')) {
    throw new Problem(
      'invalid',
      approval.kind === 'question'
        ? `${id} is a question: answer it, or reject it.`
        : `${id} is no question: approve it, reject it or request changes.`,
    );
  }
  if (verdict === 'request_changes' && asksForSetupNetwork(approval))
    throw new Problem(
      'invalid',
      `No agent wrote the command of ${id}, so none can change it. Approve it, or reject it and change the team's setup.`,
    );
  if (verdict === 'approve' && approval.decisions.some(({ by }) => by === human.name)) {
    throw new Problem(
      'conflict',
      `${human.name} has already approved ${id}. It needs ${approval.terms.quorum} different humans.`,
    );
  }

  approval.decisions.push({ by: human.name, by_id: human.id, verdict, note, at: change.nowIso });
  audit(change, human.name, `approval.${verdict}`, id, {
    ...auditedOf(approval),
    note,
    ...(stop && { stop }),
  });
  if (verdict === 'approve' && approval.decisions.length < approval.terms.quorum) {
    change.put(approvals(change.space, id), approval);
    change.emit('approval.changed', { approval });
  } else await closeApproval(change, approval, STATUS_OF[verdict], human.name, stop && verdict === 'reject');
  return approval;
}
