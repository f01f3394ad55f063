import type { Change } from '@convoke/bus';
import { AUTO_TEAM, MANAGER_TEAM, type Team } from '@convoke/contracts';
import { auditEntries, humanNamed, humans } from '@convoke/domain/access';
import { nextIds, nextWorkerIds, teamDefinition, teamDefinitions } from '@convoke/domain/definitions';

const lower = ({ name }: { name: string }) => name.toLowerCase();
const agentsIn = (teams: Team[]) => new Set(teams.flatMap(({ agents }) => agents.map(lower)));

/**
 * Whoever next takes the name of a deleted team or worker gets a new id, and none of the grants that named it.
 * `before` and `after` are the teams that the change replaces, and what it puts in their place.
 */
export async function freeNames(
  change: Change,
  before: Team[],
  after: Team[],
  deleted: string[],
): Promise<void> {
  for (const name of deleted) change.put(nextIds(name), `team-${change.newId()}`);

  const staying = agentsIn(after);
  const gone = before.flatMap((team) =>
    team.agents.filter((agent) => !staying.has(lower(agent))).map((agent) => ({ team, agent })),
  );
  for (const { team, agent } of gone)
    if (agent.id || team.name === MANAGER_TEAM)
      change.put(nextWorkerIds(agent.name), `worker-${change.newId()}`);
  if (deleted.length === 0 && gone.length === 0) return;

  // A grant of a worker covers every agent of that name, so it lasts while any team has one.
  const changed = new Set(before.map(lower));
  const elsewhere = agentsIn(
    (await change.peekAll(teamDefinitions)).filter((team) => !changed.has(lower(team))),
  );
  const freed = {
    teams: new Set(deleted.map((name) => name.toLowerCase())),
    workers: new Set(gone.map(({ agent }) => lower(agent)).filter((name) => !elsewhere.has(name))),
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

/** A team that was deleted before there were ids left none for its successor. Only the audit trail tells of it. */
export async function freeNameOfEarlierTeam(change: Change, name: string): Promise<void> {
  // The built-in teams have had these names in the meantime.
  if ([MANAGER_TEAM, AUTO_TEAM].includes(name.toLowerCase())) return;
  if ((await change.get(teamDefinition(name))) || (await change.get(nextIds(name)))) return;
  const wasDeleted = (await change.peekAll(auditEntries)).some(
    ({ action, subject }) => action === 'team.delete' && subject.toLowerCase() === name.toLowerCase(),
  );
  if (wasDeleted) change.put(nextIds(name), `team-${change.newId()}`);
}
