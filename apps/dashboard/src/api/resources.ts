import { hasRole, MANAGER_TEAM, type AgentView, type Role } from '@convoke/contracts';
import type { ItemOf } from '@convoke/sdk';
import { useQuery } from '@tanstack/react-query';
import { api } from './gateway';
import { useAll, useOne } from './queries';

const SUMMONING_POLL_MS = 1000;

export const useMe = () =>
  useQuery({ queryKey: ['/v1/me'], queryFn: () => api.call('GET /v1/me'), refetchOnMount: false }).data;

export function useCan(least: Role): boolean {
  const me = useMe();
  return me !== undefined && hasRole(me, least);
}

export const useSystem = (refetchInterval?: number) => useOne('GET /v1/system', {}, { refetchInterval });

export const useAgents = () =>
  useQuery({
    queryKey: ['/v1/agents'],
    queryFn: () => api.list('GET /v1/agents', 'agents', { limit: 200 }),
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
      (await api.list('GET /v1/teams', 'teams', { limit: 200 })).filter(({ name }) => name !== MANAGER_TEAM),
  });

export const usePendingApprovals = () =>
  useAll('GET /v1/approvals', 'approvals', { status: 'pending', limit: 200 });

export type SkillView = ItemOf<'GET /v1/skills'>;
export const useSkills = () => useAll('GET /v1/skills', 'skills', { bundled: true, limit: 200 });
