import type { Team } from '@convoke/contracts';

/** Whether a team's definition names someone as an approver. It means whoever has that name. */
export const namesAsApprover = ({ policies, approvals }: Team, name: string): boolean =>
  [policies, ...approvals].some(({ approvers }) =>
    approvers?.some((each) => each.toLowerCase() === name.toLowerCase()),
  );
