import { recordKind } from '@convoke/bus';
import { reaches, type Approval, type Principal } from '@convoke/contracts';

/** The approval service's. */
export const approvals = recordKind<Approval>('approval');

export const reachesApproval = (human: Principal, { team, agent, by_worker }: Approval): boolean =>
  reaches(human, team, by_worker ? agent : null);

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
