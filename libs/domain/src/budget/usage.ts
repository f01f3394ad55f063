import type { Bus, Change, Keys } from '@convoke/bus';
import type { Run } from '@convoke/contracts';
import { personId } from '../definitions/identity';

/** Whose runs a total counts. One from before totals were kept by person has no `person`. */
export type Addressed = Pick<Run, 'team' | 'agent' | 'standalone' | 'team_uid'> & { person?: string };
type TotalName = [
  counter: string,
  team: string,
  agent: string,
  standalone: boolean,
  person?: string,
  team_uid?: string | null,
];

/** Adds to the totals of the day on which a run began. They outlast the run, and are read without opening it. */
export function addToDay(change: Change, keys: Keys, run: Run, counter: string, amount: number): void {
  const space = keys.share(`usage-${run.created_at.slice(0, 10)}`, keys.partitionOf(run.id));
  const name: TotalName = [
    counter,
    run.team,
    run.agent,
    run.standalone,
    personId(run.requester),
    run.team_uid,
  ];
  change.add(JSON.stringify(name), amount, space);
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
      const [counter, team, agent, standalone, person, uid] = JSON.parse(name) as TotalName;
      return { counter, team, agent, standalone, person, team_uid: uid ?? undefined, amount };
    }),
  );
}
