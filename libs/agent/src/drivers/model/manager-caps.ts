import { MANAGER_TEAM } from '@convoke/contracts';
import { nextIds } from '@convoke/domain/definitions';
import type { ModelSpec } from '@convoke/models';
import { chargeTeam, type TeamGrant } from './team-caps';
import type { Turn } from '../../loop/turn';

/** Charges a call to its team's caps and, if the Manager created that team, to the Manager's as well. */
export async function chargeCaps(
  turn: Turn,
  spec: ModelSpec,
  inputTokens: number,
  wanted: number,
): Promise<TeamGrant> {
  const own = await chargeTeam(turn, spec, inputTokens, wanted, turn.team);
  const { name, manager_caps: budget } = turn.team;
  if (!budget || name === MANAGER_TEAM || own === 'wait' || 'spent' in own) return own;

  const manager = {
    name: MANAGER_TEAM,
    uid: await turn.services.bus.read.get(nextIds(MANAGER_TEAM)),
    budget,
  };
  const shared = await chargeTeam(turn, spec, inputTokens, own.maxOutputTokens, manager);
  if (shared === 'wait' || 'spent' in shared) {
    await own.settle();
    return shared;
  }
  return {
    maxOutputTokens: shared.maxOutputTokens,
    settle: async (cost) => void (await Promise.all([own.settle(cost), shared.settle(cost)])),
  };
}
