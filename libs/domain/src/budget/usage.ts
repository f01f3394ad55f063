import type { Bus, Change, Keys } from '@convoke/bus';
import { leadOf, type Run, type Team } from '@convoke/contracts';
import { personId } from '../definitions/identity';

type Addressed = Pick<Run, 'team' | 'agent' | 'standalone' | 'team_uid'>;

/** `agent` is whom the runs were addressed to. An earlier release kept none of the optional fields. */
export interface DayTotal extends Addressed {
  counter: string;
  amount: number;
  person?: string;
  personName?: string;
  /** The agent that made the calls. */
  spender?: string;
  model?: string;
}

type TotalName = [
  counter: string,
  team: string,
  agent: string,
  standalone: boolean,
  person?: string,
  team_uid?: string | null,
  personName?: string,
  spender?: string,
  model?: string,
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
  call?: { team: Team; agent: string; model: string },
): void {
  const space = keys.share(`usage-${run.created_at.slice(0, 10)}`, keys.partitionOf(run.id));
  const by = call?.team;
  const { team, agent, standalone, team_uid }: Addressed =
    by && by.name !== run.team
      ? { team: by.name, agent: leadOf(by).name, standalone: false, team_uid: by.uid }
      : run;
  const { requester } = run;
  const name: TotalName = [counter, team, agent, standalone, personId(requester), team_uid, requester.name];
  if (call) name.push(call.agent, call.model);
  change.add(JSON.stringify(name), amount, space);
}

export async function totalsOfDay(bus: Bus, day: string): Promise<DayTotal[]> {
  const { keys, read } = bus;
  const shares = await Promise.all(
    keys.allPartitions.map((partition) => read.allCounters(keys.share(`usage-${day}`, partition))),
  );
  return shares.flatMap((share) =>
    [...share].map(([name, amount]) => {
      const [counter, team, agent, standalone, person, uid, personName, spender, model] = JSON.parse(
        name,
      ) as TotalName;
      return {
        counter,
        team,
        agent,
        standalone,
        person,
        team_uid: uid ?? undefined,
        personName,
        spender,
        model,
        amount,
      };
    }),
  );
}
