import { MANAGER_TEAM, type Origin as Maker } from '@convoke/contracts';
import { Origin } from '../ui/origin';

interface Props {
  of: { origin: Maker; version: number };
  what: string;
  team: string | null;
  isManager: boolean;
}

/** The built-in Manager counts as a file's too, and once it is edited nothing tells the two apart. */
export function DefinitionOrigin({ of: { origin, version }, what, team, isManager }: Props) {
  if (version === 0) return null;
  return isManager ? (
    <p className="notice" role="note">
      If a team file defines the Manager, applying that file again replaces what is changed here.
    </p>
  ) : (
    <Origin of={origin} what={what} team={what === 'team' ? null : (team ?? MANAGER_TEAM)} />
  );
}
