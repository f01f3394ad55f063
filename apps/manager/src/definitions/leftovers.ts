import type { Bus } from '@convoke/bus';
import { MANAGER_TEAM, type Deleted, type Run, type Snapshot, type Team } from '@convoke/contracts';
import { forgetAll, teamKey } from '@convoke/domain/conversations';
import { currentId, teamId } from '@convoke/domain/definitions';
import { boardAudience, catalogueOf, indexOfFacet } from '@convoke/domain/lists';
import { heads } from '../conversations/stored-workspaces';
import { liveWorkOf, runsInIndex } from './live-work';

const MAX_FACETS = 10_000;

type Named = Pick<Team, 'name' | 'uid'>;

/** Ends the work of a deleted team or standalone agent, which withdraws its approvals. It is safe to repeat. */
export async function cancelWorkOf(bus: Bus, by: string, deleted: Deleted): Promise<void> {
  for (const { run, tasks } of await liveWorkOf(bus, deleted))
    await bus.transact(run.id, (change) => {
      if (!tasks) change.emit('run.control_requested', { by, control: { action: 'cancel' } });
      for (const task of tasks ?? []) change.emit('task.cancel_requested', { by, task });
    });
}

/** Every stored run in which a team may have worked: its own, and the Manager's. */
async function* runsThatMayHave(bus: Bus, team: Named): AsyncGenerator<Run> {
  for (const id of new Set([teamId(team), MANAGER_TEAM, await currentId(bus, MANAGER_TEAM)])) {
    const catalogue = catalogueOf('runs', boardAudience(id));
    for (const facet of await bus.read.index(catalogue, MAX_FACETS))
      yield* runsInIndex(bus, indexOfFacet(catalogue, facet));
  }
}

/**
 * Deletes what a deleted team remembered and shared. The bytes of a shared file may also be those of a stored run's
 * file, so while there is such a run they are left for the collection of unused blobs.
 */
export async function clearTeam(bus: Bus, team: Named): Promise<void> {
  const memoryKeys = new Set<string>();
  for await (const { memory_key } of runsThatMayHave(bus, team)) memoryKeys.add(memory_key);
  await clearShared(bus, team);
  for (const key of memoryKeys) await forgetAll(bus, team, key);
  if (memoryKeys.size === 0) await bus.options.blobs.removeAll(`${teamKey(team)}/shared`);
}

/** A run that ends after its team was deleted has just saved files and memory for nobody. */
export async function clearAfterRun(bus: Bus, run: Run, { teams }: Snapshot): Promise<void> {
  for (const team of teams.filter(({ memory, workspace }) => memory ?? workspace.scope === 'shared')) {
    if ((await currentId(bus, team.name)) === teamId(team)) continue;
    await clearShared(bus, team);
    await forgetAll(bus, team, run.memory_key);
  }
}

async function clearShared(bus: Bus, team: Named): Promise<void> {
  const space = teamKey(team);
  await forgetAll(bus, team, space);
  if (await bus.read.get(heads(space))) await bus.transact(space, (change) => change.delete(heads(space)));
}
