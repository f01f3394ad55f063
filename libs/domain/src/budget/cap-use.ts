import type { Bus } from '@convoke/bus';
import type { Agent, CapUse, Team } from '@convoke/contracts';
import { teamKey } from '../conversations/conversations';
import { accountOfAgent } from './agent-caps';
import { NANO_PER_USD } from './spend';
import { periodOf, reservedOf } from './team-caps';

/** Each daily and monthly cap of a team and of these agents of it, with what has been charged to it. The team has its `uid`. */
export async function useOfCaps(bus: Bus, team: Team, agents: Agent[]): Promise<CapUse[]> {
  const ofAgents = agents.map(async (agent) => {
    const { space, caps } = await accountOfAgent(bus, {}, team, agent);
    return useIn(bus, space, caps, { team: team.name, agent: agent.name });
  });
  return (
    await Promise.all([useIn(bus, teamKey(team), team.budget, { team: team.name }), ...ofAgents])
  ).flat();
}

async function useIn(
  bus: Bus,
  space: string,
  caps: Team['budget'],
  owner: Pick<CapUse, 'team' | 'agent'>,
): Promise<CapUse[]> {
  if (!caps.daily && !caps.monthly) return [];
  const counted = await bus.read.counters(space);
  const spent = (counter: string) => counted(counter) - counted(reservedOf(counter));
  const now = new Date().toISOString();
  return (['daily', 'monthly'] as const).flatMap((period) => {
    const { tokens, cost } = periodOf(now.slice(0, period === 'daily' ? 10 : 7));
    const used = { max_cost_usd: spent(cost) / NANO_PER_USD, max_tokens: spent(tokens) };
    return (['max_cost_usd', 'max_tokens'] as const).flatMap((cap) => {
      const limit = caps[period]?.[cap];
      return limit ? [{ ...owner, period, cap, limit, used: used[cap] }] : [];
    });
  });
}
