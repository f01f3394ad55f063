import type { Bus } from '@convoke/bus';
import type { CapUse, Team } from '@convoke/contracts';
import { teamKey } from '../conversations/conversations';
import { NANO_PER_USD } from './spend';
import { periodOf, reservedOf } from './team-caps';

/** Each of a team's daily and monthly caps, with what has been charged to it. The team has its `uid`. */
export async function useOfCaps(bus: Bus, team: Team): Promise<CapUse[]> {
  if (!team.budget.daily && !team.budget.monthly) return [];
  const counted = await bus.read.counters(teamKey(team));
  const spent = (counter: string) => counted(counter) - counted(reservedOf(counter));
  const now = new Date().toISOString();
  return (['daily', 'monthly'] as const).flatMap((period) => {
    const { tokens, cost } = periodOf(now.slice(0, period === 'daily' ? 10 : 7));
    const used = { max_cost_usd: spent(cost) / NANO_PER_USD, max_tokens: spent(tokens) };
    return (['max_cost_usd', 'max_tokens'] as const).flatMap((cap) => {
      const limit = team.budget[period]?.[cap];
      return limit ? [{ team: team.name, period, cap, limit, used: used[cap] }] : [];
    });
  });
}
