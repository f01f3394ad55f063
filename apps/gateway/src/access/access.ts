import {
  hasRole,
  Problem,
  reaches,
  type Approval,
  type Principal,
  type Role,
  type Run,
} from '@convoke/contracts';
import { createParamDecorator, SetMetadata, type ExecutionContext } from '@nestjs/common';
import type { Request } from 'express';

export const ACCESS = 'convoke:access';

export interface AccessRule {
  role: Role;
  /** The handler checks the reach itself, against one agent of the run. */
  ownReach?: boolean;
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

export const reachesRun = (human: Principal, run: Pick<Run, 'team' | 'agent' | 'standalone'>): boolean =>
  reaches(human, run.team, run.standalone ? run.agent : null);

export const outOfReach = (human: Principal, subject: string): Problem =>
  new Problem(
    'forbidden',
    `${subject} is outside the reach of ${human.name}. An administrator can widen it.`,
  );

export function refuseRole(human: Principal, least: Role): void {
  if (!hasRole(human, least))
    throw new Problem(
      'forbidden',
      `This takes the role ${least}, and ${human.name} has the role ${human.role}.`,
    );
}
