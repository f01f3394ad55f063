import { isDeepStrictEqual } from 'node:util';
import { MANAGER_TEAM, type Team } from '@convoke/contracts';
import { appliedTeams, identified, renewConnections } from '@convoke/domain/definitions';
import { snapshots } from '@convoke/domain/runs';
import { withModels } from '@convoke/teams';
import type { Turn } from './turn';

/**
 * A run keeps the definitions that it started with, but one that waits takes the addresses and keys that have been
 * applied since. Returns whether there were any: the turn must then begin again.
 */
export async function takeAppliedConnections(turn: Turn): Promise<boolean> {
  const { bus, settings } = turn.services;
  const applied = await appliedTeams(bus);
  const { team, snapshot, run } = turn;
  const fromFile = snapshot.from_file && team.name === run.team;
  const namesake = fromFile ? undefined : applied.find(({ name }) => name === team.name);
  const stored = namesake && (await identified(bus, namesake)).uid === team.uid ? namesake : undefined;
  const own: Team = stored ?? { ...team, models: { ...team.models, providers: {} } };
  const lenders = fromFile
    ? applied.filter(({ name }) => name === MANAGER_TEAM && name !== team.name)
    : applied;
  const latest = withModels(own, lenders, settings.env);
  // What the file declares is not the Manager's to replace.
  for (const name of (fromFile && snapshot.from_file?.providers) || []) delete latest.models.providers[name];

  if (isDeepStrictEqual(renewConnections(team, latest), team)) return false;
  await turn.commit(async (change) => {
    const now = await change.require(snapshots(run.id));
    now.teams = now.teams.map((each) => (each.name === team.name ? renewConnections(each, latest) : each));
    change.put(snapshots(run.id), now);
    turn.lease.release(change, 0);
  });
  return true;
}
