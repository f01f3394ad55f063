import * as z from 'zod';
import { MANAGER_TEAM } from './team';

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
export const principalSchema = z.object({
  /** Tells them from anyone who had their name before, or has it later. */
  id: z.string().optional(),
  name: z.string(),
  role: z.enum(ROLES),
  reach: reachSchema,
});
export type Principal = z.infer<typeof principalSchema>;

/** The holder of `CONVOKE_TOKEN`. */
export const ADMIN: Principal = { name: 'admin', role: 'admin', reach: 'everything' };

export const humanSchema = z.strictObject({
  name: z
    .string()
    .regex(/^[\p{L}\p{N}][\p{L}\p{N}_.@-]{0,63}$/u, 'takes up to 64 letters, digits and _ . @ -'),
  role: z.enum(ROLES).default('operator'),
  reach: reachSchema.default('everything'),
  /** Who they are in chat, as `<channel kind>:<user id>`. */
  identities: z
    .array(
      z
        .string()
        .max(300)
        .regex(/^[a-z]+:\S+$/, 'must look like telegram:12345'),
    )
    .max(50)
    .default([]),
});
export type Human = z.infer<typeof humanSchema>;

export const hasRole = (human: Principal, least: Role): boolean =>
  ROLES.indexOf(human.role) >= ROLES.indexOf(least);

const listed = (list: string[], name: string) =>
  list.some((each) => each.toLowerCase() === name.toLowerCase());

/** Whether a human may see and address a team or, given `worker`, that one agent of it. Only `everything` reaches the Manager. */
export function reaches({ reach }: Principal, team: string, worker?: string | null): boolean {
  if (reach === 'everything') return true;
  return (
    (team !== MANAGER_TEAM && listed(reach.teams, team)) || (worker != null && listed(reach.workers, worker))
  );
}
