import { KEPT_SECRET, MANAGER_TEAM, presetOf, type Agent, type AgentView } from '@convoke/contracts';
import type { Definitions, Member } from '@convoke/domain/definitions';

/** An agent of a team file is addressed as `<team>/<name>`. */
export const idOfAgent = (team: { name: string }, agent: Agent): string =>
  agent.id ?? `${team.name}/${agent.name}`;

export function viewOfAgent(definitions: Definitions, member: Member): AgentView {
  const { version, origin, approvals, definition: agent } = member.agent;
  const { definition: team } = member.team;
  const [provider = null, ...model] = (agent.model ?? team.models.default_model)?.split('/') ?? [];
  const { summoning } = agent;
  return {
    id: idOfAgent(team, agent),
    version,
    origin,
    etag: definitions.etagOfAgent(member),
    agent_key: agent.name,
    display_name: agent.display_name ?? agent.name,
    agent_type: agent.type,
    team: team.name === MANAGER_TEAM ? null : team.name,
    leads: definitions.leadOf(member.team) === member.agent,
    role: agent.role,
    description: agent.goal,
    provider,
    model: model.join('/') || null,
    acp: agent.acp ? (presetOf(agent.acp) ?? KEPT_SECRET) : null,
    runtime: (agent.acp ? presetOf(agent.acp) : agent.metadata.runtime) ?? null,
    status: summoning
      ? summoning.fault
        ? 'summon_failed'
        : 'summoning'
      : agent.state === 'stopped'
        ? 'inactive'
        : 'active',
    status_reason: summoning?.fault ?? null,
    allowed_tools: agent.allowed_tools,
    required_skills: agent.required_skills,
    approvals,
    remote: agent.a2a !== undefined,
  };
}
