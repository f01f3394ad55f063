import type { RunRequest } from '@convoke/contracts';
import type { ChangeEvent } from 'react';
import { isStandalone, useAgents, useMe, useTeams } from '../api/resources';
import { useKept } from '../ui/draft';
import type { Option } from '../ui/form';

/** Neither a team nor an agent means the Manager. */
export type Addressee = Pick<RunRequest, 'team' | 'agent'>;

export const valueOf = ({ team, agent }: Addressee): string =>
  team ? `team:${team}` : agent ? `agent:${agent}` : '';

export function addresseeOf(value: string): Addressee {
  const name = value.slice(value.indexOf(':') + 1);
  return value.startsWith('team:') ? { team: name } : name ? { agent: name } : {};
}

/** Whom the human may ask, as the options of a select. Undefined while they load. */
export function useAddressees(): Option[] | undefined {
  const [me, teams, agents] = [useMe(), useTeams().data, useAgents().data];
  if (!teams || !agents) return undefined;
  return [
    ...(me?.reach === 'everything' ? [['', 'Manager'] as const] : []),
    ...teams.map(({ name, lead }): Option => [valueOf({ team: name }), `${name} (${lead})`]),
    ...agents.filter(isStandalone).map(({ agent_key }): Option => [valueOf({ agent: agent_key }), agent_key]),
  ];
}

/** Whom the draft goes to, and the props of the select that chooses. */
export function useChosenAddressee() {
  const options = useAddressees();
  const [kept, keep] = useKept<string | null>('to', null);
  const isOffered = kept !== null && (options?.some(([value]) => value === kept) ?? true);
  const value = isOffered ? kept : (options?.[0]?.[0] ?? '');
  const onChange = ({ target }: ChangeEvent<HTMLSelectElement>) => keep(target.value);
  return { to: addresseeOf(value), select: { options: options ?? [], value, onChange } };
}
