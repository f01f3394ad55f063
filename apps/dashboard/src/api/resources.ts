import {
  hasRole,
  MANAGER_TEAM,
  type AgentView,
  type Approval,
  type Principal,
  type Role,
  type Skill,
  type SystemView,
  type TeamView,
} from '@convoke/contracts';
import { useQuery } from '@tanstack/react-query';
import { get, getAll } from './client';
import { useAll, useOne } from './queries';

const SUMMONING_POLL_MS = 1000;

export const useMe = () =>
  useQuery({ queryKey: ['/v1/me'], queryFn: () => get<Principal>('/v1/me'), refetchOnMount: false }).data;

export function useCan(least: Role): boolean {
  const me = useMe();
  return me !== undefined && hasRole(me, least);
}

export const useSystem = (refetchInterval?: number) => useOne<SystemView>('/v1/system', { refetchInterval });

export const useAgents = () =>
  useQuery({
    queryKey: ['/v1/agents'],
    queryFn: () => getAll<AgentView>('/v1/agents?limit=200', 'agents'),
    refetchInterval: ({ state }) =>
      state.data?.some(({ status }) => status === 'summoning') ? SUMMONING_POLL_MS : false,
  });

export const isManager = ({ team, leads }: AgentView): boolean => team === null && leads;
export const isStandalone = ({ team, leads }: AgentView): boolean => team === null && !leads;

/** Without the Manager's own team, which only holds the standalone agents. */
export const useTeams = () =>
  useQuery({
    queryKey: ['/v1/teams'],
    queryFn: async () =>
      (await getAll<TeamView>('/v1/teams?limit=200', 'teams')).filter(({ name }) => name !== MANAGER_TEAM),
  });

export const usePendingApprovals = () =>
  useAll<Approval>('/v1/approvals?status=pending&limit=200', 'approvals');

/** How many approvals wait, as a badge says it. Empty if none does. */
export function usePendingCount(): string {
  const { data } = useOne<{ approvals: Approval[]; next_cursor: string | null }>(
    '/v1/approvals?status=pending&limit=99',
  );
  return data?.approvals.length ? `${data.approvals.length}${data.next_cursor ? '+' : ''}` : '';
}

/** `installed_at` is null for a bundled skill that is not installed. */
export type SkillView = Pick<Skill, 'name' | 'description' | 'origins'> & {
  version: string | null;
  installed_at: string | null;
};
export const useSkills = () => useAll<SkillView>('/v1/skills?bundled=true&limit=200', 'skills');
