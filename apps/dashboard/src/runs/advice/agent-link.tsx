import { MANAGER_TEAM, type AgentView } from '@convoke/contracts';
import { Link } from 'wouter';
import { useAgents } from '../../api/resources';
import { path } from '../../ui/path';

interface Named {
  name: string;
  team: string;
}

/** A run's agent as it is defined now. One that came with a team file, or was deleted, is not. */
export const useAgent = (named?: Named): AgentView | undefined =>
  useAgents().data?.find(
    ({ agent_key, team }) => agent_key === named?.name && (team ?? MANAGER_TEAM) === named.team,
  );

export function AgentLink(named: Named) {
  const agent = useAgent(named);
  return (
    agent && (
      <Link className="button" href={path`/agents/${agent.id}`}>
        Open {named.name}
      </Link>
    )
  );
}
