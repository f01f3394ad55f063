import type { Change } from '@convoke/bus';
import { ADMIN, MANAGER_TEAM } from '@convoke/contracts';
import { humans } from '@convoke/domain/access';
import {
  creatorOf,
  deletePersonalFiles,
  nextIds,
  personId,
  scheduleNamed,
  schedules,
  type Definitions,
  type Draft,
} from '@convoke/domain/definitions';
import { deleteSchedule } from '../schedules/schedules';
import { freeNameOfEarlierTeam, freeNames } from './freed-names';
import { deliversTo, isOrphaned, removedAgents, removedChannels, removedWorkers } from './removals';

/** What else changes, in the same commit as the definitions. */
export async function followUp(change: Change, by: string, before: Definitions, draft: Draft): Promise<void> {
  requestSummons(change, before, draft);
  const createdIn = ({ all }: Definitions) =>
    all
      .flatMap((team) => [team, ...team.agents])
      .flatMap(({ name, created_by }) => (created_by ? [name] : []));
  const stillCreated = createdIn(draft);
  for (const name of createdIn(before)) if (!stillCreated.includes(name)) change.delete(creatorOf(name));

  const gone = removedAgents(before, draft);
  if (gone.length > 0) {
    const people = [ADMIN, ...(await change.peekAll(humans))].map(personId);
    await deletePersonalFiles(
      change,
      gone.map(({ agent }) => agent),
      people,
    );
  }
  for (const team of draft.deletedTeams)
    change.emit('definition.deleted', { by, team, uid: await change.get(nextIds(team)) });
  for (const worker of removedWorkers(before, draft))
    change.emit('definition.deleted', {
      by,
      team: MANAGER_TEAM,
      uid: await change.get(nextIds(MANAGER_TEAM)),
      worker,
    });
  await dropSchedules(change, draft, removedChannels(before, draft));
  await freeNames(change, draft, gone, before);
  for (const { id, definition } of draft.teams)
    if (!before.records.teams.has(id)) await freeNameOfEarlierTeam(change, definition.name);
}

export function requestSummons(change: Change, before: Definitions, after: Definitions): void {
  for (const { id, definition } of after.records.agents.values()) {
    const { attempt } = definition.summoning ?? {};
    if (attempt && attempt !== before.records.agents.get(id)?.definition.summoning?.attempt)
      change.emit('agent.summon_requested', { agent: id, attempt });
  }
}

/** A schedule that only loses its channel goes on, and its results stay with their runs. */
async function dropSchedules(change: Change, draft: Draft, channels: string[]): Promise<void> {
  if (draft.deletedTeams.length === 0 && channels.length === 0) return;
  for (const { name } of await change.peekAll(schedules)) {
    const schedule = await change.get(scheduleNamed(name));
    if (schedule && isOrphaned(schedule, draft)) deleteSchedule(change, name);
    else if (schedule && deliversTo(schedule, channels))
      change.put(scheduleNamed(name), { ...schedule, deliver_to: undefined });
  }
}
