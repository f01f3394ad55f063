import { changesOnly, recordKind, type Bus, type Stored } from '@convoke/bus';
import { ADMIN, humanSchema, Problem, ssoLinkSchema, SYSTEM, type Principal } from '@convoke/contracts';
import { z } from 'zod';
import { personId } from '../definitions/identity';

const humanRecordSchema = () =>
  humanSchema.extend({
    id: z.string().optional(),
    /** A token is random and long, so a plain hash keeps it safe. */
    token_sha256: z.string().nullable(),
    token_issued_at: z.string().optional(),
    /** What the sessions of their sign-in links, and of their single sign-on, stand for in place of a token's hash. */
    link_credential: z.string().optional(),
    sso_credential: z.string().optional(),
    sso: ssoLinkSchema.optional(),
    /** They have no access at all. Someone who only writes in chat has no token either, and is not revoked. */
    revoked: z.boolean().optional(),
    created_at: z.string(),
  });
export type HumanRecord = Stored<typeof humanRecordSchema>;

export const humans = recordKind('human', {
  owner: 'gateway',
  schema: humanRecordSchema,
  exceptions: [
    { by: 'manager', may: 'take a deleted team or worker out of their reach', when: changesOnly('reach') },
  ],
});
export const humanNamed = (name: string) => humans(SYSTEM, name.toLowerCase());

export const principalOf = (human: HumanRecord | undefined): Principal | undefined =>
  human && !human.revoked
    ? { id: human.id, name: human.name, role: human.role, reach: human.reach }
    : undefined;

/** False for the administrator, a chat's guests and schedules: no human's name has a colon. */
export const isAddedHuman = ({ name }: Principal): boolean => name !== ADMIN.name && !name.includes(':');

/** Someone who was recorded earlier, as they are now. Undefined once they are revoked or removed. */
export async function asOfNow(bus: Bus, earlier: Principal): Promise<Principal | undefined> {
  if (!isAddedHuman(earlier)) return earlier;
  const now = principalOf(await bus.read.get(humanNamed(earlier.name)));
  return now && personId(now) === personId(earlier) ? now : undefined;
}

/** For what is done later on an administrator's behalf. */
export async function refuseFormerAdmin(bus: Bus, human: Principal): Promise<void> {
  if ((await asOfNow(bus, human))?.role !== 'admin')
    throw new Problem(
      'forbidden',
      `${human.name} asked for this, and is no longer an administrator. One who is must ask for it again.`,
    );
}
