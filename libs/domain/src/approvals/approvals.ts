import { recordKind } from '@convoke/bus';
import {
  approvalSchema,
  leadOf,
  wishOf,
  type Approval,
  type ApprovalRequest,
  type Team,
} from '@convoke/contracts';
import { SKILL_INSTALLER } from '../definitions/skills';

export const approvals = recordKind('approval', { owner: 'approval', schema: () => approvalSchema });

/** An approval's id names its run, so that it can be found with no index. */
export const approvalId = (run: string, unique: string): string =>
  `approval-${run.slice('run-'.length)}-${unique.slice(0, 8)}`;

export function runOfApproval(id: string): string | undefined {
  const run = /^approval-([0-9a-f]+)-[0-9a-f]+$/.exec(id)?.[1];
  return run && `run-${run}`;
}

/** Members of both are `<created_at> <approval id>`. */
export const APPROVAL_INDEX = 'approvals';
export const PENDING_APPROVAL_INDEX = 'pending-approvals';
export const approvalIndexMember = (approval: Approval): string => `${approval.created_at} ${approval.id}`;

/** What the audit trail keeps of an approval. It outlasts the conversation, so the arguments stay out. */
export const auditedOf = (approval: Approval) => ({
  asked: `${approval.agent} ${approval.kind === 'question' ? 'has a question' : wishOf(approval)}`,
  tool: approval.tool,
  agent: approval.agent,
  team: approval.team,
  run: approval.run_id,
});

/** For what is asked before a run has any actor. Its decision has the run's preparation go on, from its skills. */
export function requestBeforeStart(
  id: string,
  team: Team,
  subject: Pick<ApprovalRequest, 'kind' | 'tool' | 'arguments'>,
): ApprovalRequest {
  const { approvers, quorum, expires, remind_every, approval_mode } = team.policies;
  return {
    id,
    ...subject,
    team: team.name,
    agent: leadOf(team).name,
    by_worker: false,
    actor: SKILL_INSTALLER,
    call_id: id,
    terms: { approvers, quorum, expires, remind_every },
    auto: approval_mode === 'auto',
    revises: null,
  };
}
