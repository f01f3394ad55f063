import type { Bus } from '@convoke/bus';
import { MANAGER_TEAM, type Principal, type UsageRow } from '@convoke/contracts';
import { NANO_PER_USD, SPEND, totalsOfDay } from '@convoke/state';
import { reachesRun } from '../access/access';

/** One row for each team that the caller reaches, and one for the Manager and standalone workers. */
export async function usageOfDay(bus: Bus, caller: Principal, day: string): Promise<UsageRow[]> {
  const totals = (await totalsOfDay(bus, day)).filter((total) => reachesRun(caller, total));
  return [...new Set(totals.map(({ team }) => team))].sort().map((team) => {
    const sum = (counter: string) =>
      totals.reduce(
        (all, each) => all + (each.team === team && each.counter === counter ? each.amount : 0),
        0,
      );
    return {
      day,
      team: team === MANAGER_TEAM ? null : team,
      runs: sum('runs'),
      input_tokens: sum(SPEND.input),
      cached_tokens: sum(SPEND.cached),
      cache_write_tokens: sum(SPEND.cacheWrite),
      output_tokens: sum(SPEND.output),
      cost_usd: sum(SPEND.cost) / NANO_PER_USD,
    };
  });
}
