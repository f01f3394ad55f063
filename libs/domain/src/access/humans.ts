import { recordKind, type Bus } from '@convoke/bus';
import { ADMIN, Problem, SYSTEM, type Human, type Principal } from '@convoke/contracts';
import { personId } from '../definitions/identity';

export type HumanRecord = Human & {
  id?: string;
  /** A token is random and long, so a plain hash keeps it safe. */
  token_sha256: string | null;
  /** They have no access at all. Someone who only writes in chat has no token either, and is not revoked. */
  revoked?: boolean;
  created_at: string;
};

/** The gateway's. The manager only takes a deleted team or worker out of their reach. */
export const humans = recordKind<HumanRecord>('human');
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
