import {
  Problem,
  type NamedRepository,
  type Principal,
  type RunRequest,
  type Snapshot,
} from '@convoke/contracts';
import { isFromTeam } from '@convoke/domain/workspaces';

export const namedIn = ({ repository }: RunRequest): NamedRepository | undefined =>
  repository && !('part' in repository) ? repository : undefined;

/** The runner reads it with the server's own rights, and a team grants one ref of one repository. */
export function withNamedRepository(human: Principal, snapshot: Snapshot, named?: NamedRepository): Snapshot {
  if (!named) return snapshot;
  const { path, url, ref } = named;
  if ((path ?? url ?? ref) && human.role !== 'admin')
    throw new Problem(
      'forbidden',
      "Only an administrator may name a folder, a URL or a ref. Leave them out to work on the team's own repository.",
    );
  if (path ?? url) return { ...snapshot, repository: { named } };
  if (!isFromTeam(snapshot))
    throw new Problem('invalid', 'This team has no repository of its own. Name a folder or a URL.', {
      field: 'repository',
    });
  return { ...snapshot, repository: { from_team: true, ref } };
}
