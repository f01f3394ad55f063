import type { Bus, Change, Keys } from '@convoke/bus';
import type { Run } from '@convoke/contracts';

/** Whose a run is, as far as reach goes. */
export type Addressed = Pick<Run, 'team' | 'agent' | 'standalone'>;

/** Adds to the totals of the day on which a run began. They outlast the run, and are read without opening it. */
export function addToDay(change: Change, keys: Keys, run: Run, counter: string, amount: number): void {
  const space = keys.share(`usage-${run.created_at.slice(0, 10)}`, keys.partitionOf(run.id));
  change.add(JSON.stringify([counter, run.team, run.agent, run.standalone]), amount, space);
}

export async function totalsOfDay(
  bus: Bus,
  day: string,
): Promise<(Addressed & { counter: string; amount: number })[]> {
  const { keys, read } = bus;
  const shares = await Promise.all(
    keys.allPartitions.map((partition) => read.allCounters(keys.share(`usage-${day}`, partition))),
  );
  return shares.flatMap((share) =>
    [...share].map(([name, amount]) => {
      const [counter, team, agent, standalone] = JSON.parse(name) as [string, string, string, boolean];
      return { counter, team, agent, standalone, amount };
    }),
  );
}
