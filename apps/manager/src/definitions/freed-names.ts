import type { Change } from '@convoke/bus';
import { AUTO_TEAM, MANAGER_TEAM } from '@convoke/contracts';
import { auditEntries, humanNamed, humans } from '@convoke/domain/access';
import {
  nextIds,
  nextWorkerIds,
  type Definitions,
  type Draft,
  type Member,
} from '@convoke/domain/definitions';

const lower = ({ agent }: Member) => agent.definition.name.toLowerCase();

/** Whoever next takes the name of a deleted team or worker gets a new id, and none of the grants that named it. */
export async function freeNames(
  change: Change,
  draft: Draft,
  gone: Member[],
  before: Definitions,
): Promise<void> {
  const deleted = draft.deletedTeams;
  for (const name of deleted) change.put(nextIds(name), `team-${change.newId()}`);
  for (const { team, agent } of gone)
    if (agent.definition.id || team === before.manager)
      change.put(nextWorkerIds(agent.definition.name), `worker-${change.newId()}`);
  if (deleted.length === 0 && gone.length === 0) return;

  // A grant of a worker covers every agent of that name, so it lasts while any team has one.
  const staying = new Set(draft.members.map(lower));
  const freed = {
    teams: new Set(deleted.map((name) => name.toLowerCase())),
    workers: new Set(gone.map(lower).filter((name) => !staying.has(name))),
  };
  for (const { name, reach } of await change.peekAll(humans)) {
    const human = reach === 'everything' ? undefined : await change.get(humanNamed(name));
    if (!human || human.reach === 'everything') continue;
    const teams = human.reach.teams.filter((each) => !freed.teams.has(each.toLowerCase()));
    const workers = human.reach.workers.filter((each) => !freed.workers.has(each.toLowerCase()));
    if (teams.length < human.reach.teams.length || workers.length < human.reach.workers.length)
      change.put(humanNamed(name), { ...human, reach: { teams, workers } });
  }
}

/** For a new team. One that was deleted before there were ids left none for it, and only the audit trail tells of that. */
export async function freeNameOfEarlierTeam(change: Change, name: string): Promise<void> {
  // The built-in teams have had these names in the meantime.
  if ([MANAGER_TEAM, AUTO_TEAM].includes(name.toLowerCase()) || (await change.get(nextIds(name)))) return;
  const wasDeleted = (await change.peekAll(auditEntries)).some(
    ({ action, subject }) => action === 'team.delete' && subject.toLowerCase() === name.toLowerCase(),
  );
  if (wasDeleted) change.put(nextIds(name), `team-${change.newId()}`);
}
