import { channelsOf, MANAGER_TEAM } from '@convoke/contracts';
import {
  isSameName,
  type Definitions,
  type Draft,
  type Member,
  type ScheduleRecord,
} from '@convoke/domain/definitions';

export const removedAgents = (before: Definitions, draft: Draft): Member[] =>
  before.members.filter(({ agent }) => !draft.records.agents.has(agent.id));

/** The names of those that were standalone. The Manager itself is only ever replaced. */
export const removedWorkers = (before: Definitions, draft: Draft): string[] =>
  removedAgents(before, draft).flatMap(({ team, agent }) =>
    team === before.manager && agent !== before.leadOf(team) ? [agent.definition.name] : [],
  );

export function removedChannels(before: Definitions, draft: Draft): string[] {
  const namesIn = ({ records, all }: Definitions) =>
    [...records.channels.values(), ...all.flatMap(channelsOf)].map(({ name }) => name);
  const staying = namesIn(draft);
  return namesIn(before).filter((name) => !staying.some((each) => isSameName(each, name)));
}

/** The built-in Manager takes over from a deleted one, so what is addressed to it stays. */
export const isOrphaned = ({ team = MANAGER_TEAM }: ScheduleRecord, { deletedTeams }: Draft): boolean =>
  !isSameName(team, MANAGER_TEAM) && deletedTeams.some((name) => isSameName(name, team));

export const deliversTo = ({ deliver_to: target }: ScheduleRecord, channels: string[]): boolean =>
  channels.some((name) => isSameName(name, target?.channel ?? ''));
