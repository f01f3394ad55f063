import type { Bus, Change, Keys } from '@convoke/bus';
import { leadOf, type Run, type Team } from '@convoke/contracts';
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

/**
 * Adds to the totals of the day on which a run began. They outlast the run, and are read without opening it.
 * What a team spends on a task from the Manager counts as that team's.
 */
export function addToDay(
  change: Change,
  keys: Keys,
  run: Run,
  counter: string,
  amount: number,
  by?: Team,
): void {
  const space = keys.share(`usage-${run.created_at.slice(0, 10)}`, keys.partitionOf(run.id));
  const { team, agent, standalone, team_uid }: Addressed =
    by && by.name !== run.team
      ? { team: by.name, agent: leadOf(by).name, standalone: false, team_uid: by.uid }
      : run;
  const name: TotalName = [counter, team, agent, standalone, personId(run.requester), team_uid];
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
