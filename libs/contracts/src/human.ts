import { z } from 'zod';

export const ROLES = ['viewer', 'operator', 'admin'] as const;
export type Role = (typeof ROLES)[number];

const names = z.array(z.string().min(1).max(100)).max(200).default([]);

/** Every agent, or the leads and members of the listed teams and the listed workers. */
export const reachSchema = z.union([
  z.literal('everything'),
  z.strictObject({ teams: names, workers: names }),
]);
export type Reach = z.infer<typeof reachSchema>;

/** A human as the services see one: who acts, and what they may do. */
export const principalSchema = z.object({ name: z.string(), role: z.enum(ROLES), reach: reachSchema });
export type Principal = z.infer<typeof principalSchema>;

export const hasRole = (human: Principal, least: Role): boolean =>
  ROLES.indexOf(human.role) >= ROLES.indexOf(least);

/** Whether a human may see and address a team or, given `agent`, one agent of it. */
export function reaches({ reach }: Principal, team: string, agent?: string | null): boolean {
  return (
    reach === 'everything' || reach.teams.includes(team) || (agent != null && reach.workers.includes(agent))
  );
}
