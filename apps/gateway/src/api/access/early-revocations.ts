import type { Bus } from '@convoke/bus';
import { SYSTEM } from '@convoke/contracts';
import { auditEntries, humanNamed, type HumanRecord } from '@convoke/domain/access';

/** Pairing used to make a human and revoke their token, all within this time. */
const PAIRING_MS = 2000;

/** A record from before `revoked` was kept does not say why it has no token. The audit trail does, and is read once. */
export async function withRevocation(bus: Bus, human: HumanRecord): Promise<HumanRecord | undefined> {
  if (human.revoked !== undefined || human.token_sha256) return human;
  const revocations = (await bus.read.all(auditEntries, SYSTEM)).filter(
    ({ action, subject, at }) =>
      action === 'token.revoke' && subject === human.name && at >= human.created_at,
  );
  const revoked =
    revocations.length > 1 ||
    revocations.some(({ at }) => Date.parse(at) > Date.parse(human.created_at) + PAIRING_MS);
  return bus.transact(SYSTEM, async (change) => {
    const current = await change.get(humanNamed(human.name));
    if (!current || current.revoked !== undefined) return current;
    change.put(humanNamed(human.name), { ...current, revoked });
    return { ...current, revoked };
  });
}
