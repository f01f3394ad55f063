import type { Bus } from '@convoke/bus';
import { ADMIN, hasRole, SYSTEM, type ApprovalTerms } from '@convoke/contracts';
import { isSameName } from '../definitions/names';
import { humans, principalOf } from './humans';

/** Why the humans of today could not give an approval on these terms, if they could not. Reach is not looked at. */
export async function unmetTerms(
  bus: Bus,
  { approvers, quorum }: Pick<ApprovalTerms, 'approvers' | 'quorum'>,
): Promise<string | undefined> {
  if (approvers.length === 0 && quorum === 1) return undefined;
  const all = [ADMIN, ...(await bus.read.all(humans, SYSTEM)).flatMap((each) => principalOf(each) ?? [])];
  for (const name of approvers) {
    const human = all.find((each) => isSameName(each.name, name));
    if (!human) return `there is no human called "${name}"`;
    if (!hasRole(human, 'operator')) return `${human.name} is a viewer, and cannot approve`;
  }
  const able = all.filter((each) => hasRole(each, 'operator')).length;
  return quorum > able
    ? `a quorum of ${quorum} cannot be met, since only ${able} ${able > 1 ? 'humans' : 'human'} can approve`
    : undefined;
}
