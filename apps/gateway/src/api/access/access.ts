import type { Bus } from '@convoke/bus';
import {
  hasRole,
  MANAGER_TEAM,
  Problem,
  type Approval,
  type Principal,
  type Role,
  type Run,
} from '@convoke/contracts';
import { isPartyTo, maySeeRun, reachesApproval, reachesRun } from '@convoke/domain/access';
import { createParamDecorator, SetMetadata, type ExecutionContext } from '@nestjs/common';
import type { Request } from 'express';

export const ACCESS = 'convoke:access';

export interface AccessRule {
  role: Role;
  /** The handler checks the reach itself, against one agent of the run. */
  ownReach?: boolean;
  /** The handler checks again while it waits, and tells of a refusal in its own protocol. */
  ownWatch?: boolean;
}

/** Names the least role that a route needs. A route without it is refused to everyone. */
export const Access = (role: Role, options?: Omit<AccessRule, 'role'>) =>
  SetMetadata(ACCESS, { role, ...options });

/** What the guard has found and checked. */
export interface Granted {
  human: Principal;
  run?: Run;
  approval?: Approval;
}
export type GrantedRequest = Request & { granted: Granted };

const granted = (name: keyof Granted) =>
  createParamDecorator(
    (_: unknown, context: ExecutionContext) =>
      context.switchToHttp().getRequest<GrantedRequest>().granted[name],
  );

export const Caller = granted('human');
export const TheRun = granted('run');
export const TheApproval = granted('approval');

export const outOfReach = (human: Principal, subject: string): Problem =>
  new Problem(
    'forbidden',
    `${subject} is outside the reach of ${human.name}. An administrator can widen it.`,
  );

export const notTheirs = (human: Principal, subject: string): Problem =>
  new Problem(
    'forbidden',
    `${subject} is private, and not open to ${human.name}. Ask its owner or an administrator.`,
  );

export async function refuseRun(bus: Bus, human: Principal, run: Run, subject = run.id): Promise<void> {
  if (!(await maySeeRun(bus, human, run)))
    throw (reachesRun(human, run) ? notTheirs : outOfReach)(human, subject);
}

/** For a decision. The approval service then holds it to the approval's terms. */
export async function refuseApproval(bus: Bus, human: Principal, approval: Approval): Promise<void> {
  if (await isPartyTo(bus, human, approval)) return;
  if (!reachesApproval(human, approval)) throw outOfReach(human, approval.id);
  const { approvers } = approval.terms;
  throw approvers.length > 0
    ? new Problem('forbidden', `Only ${approvers.join(', ')} may decide ${approval.id}.`)
    : notTheirs(human, approval.id);
}

/** The Manager creates teams and workers for an administrator, so whoever wrote to it there would have those rights. */
export function refuseBorrowedRights(human: Principal, run: Run): void {
  if (
    run.team === MANAGER_TEAM &&
    !run.standalone &&
    run.requester.role === 'admin' &&
    human.role !== 'admin'
  )
    throw new Problem(
      'forbidden',
      `In ${run.id} the Manager has an administrator's rights, so only an administrator may write to it.`,
    );
}

export function refuseRole(human: Principal, least: Role): void {
  if (!hasRole(human, least))
    throw new Problem(
      'forbidden',
      `This takes the role ${least}, and ${human.name} has the role ${human.role}.`,
    );
}
