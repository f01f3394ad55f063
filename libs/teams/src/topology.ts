import { channelsOf, leadOf, presetOf, type Agent, type Team } from '@convoke/contracts';
import picomatch from 'picomatch';
import { TOOL_NAMES } from './tool-names';

export interface Topology {
  name: string;
  description: string;
  lead: Position;
  members: Position[];
  /** Where requests come from and answers go, besides the terminal and the API. */
  channels: { name: string; kind: string; enabled: boolean }[];
  stages: string[];
  /** What waits for a human. */
  approvals: string[];
  memory: 'conversation' | 'team' | null;
}

export interface Position {
  name: string;
  role: string;
  model: string | null;
  /** Set for an outside agent: its preset, or `command`. */
  acp?: string;
  /** Those entries of `allowed_tools` that can grant something. */
  tools: string[];
  skills: string[];
  read_only: boolean;
  delegates_to_peers: boolean;
}

const POLICIES = [
  ['require_plan_approval', 'the plan'],
  ['require_approval_for_messages', 'the answer'],
  ['require_approval_for_git_write', 'git writes'],
  ['require_approval_for_external_skills', 'external skills'],
] as const;

export function topologyOf(team: Team): Topology {
  const lead = leadOf(team);
  const isGrant = (pattern: string) =>
    pattern.includes('__') || TOOL_NAMES.some((tool) => picomatch.isMatch(tool, pattern, { nocase: true }));
  const positionOf = (agent: Agent): Position => ({
    name: agent.name,
    role: agent.role,
    model: agent.model ?? team.models.default_model ?? null,
    ...(agent.acp && { acp: presetOf(agent.acp) ?? 'command' }),
    tools: agent.allowed_tools.filter(isGrant),
    skills: agent.required_skills,
    read_only: agent.read_only,
    delegates_to_peers:
      agent !== lead && [agent, lead].some((each) => each.delegation_policy.allow_peer_delegation),
  });
  const guarded = [
    ...POLICIES.flatMap(([key, what]) => (team.policies[key] ? [what] : [])),
    ...team.approvals.map(({ tool, when, unless }) => ((when ?? unless) ? `some calls of ${tool}` : tool)),
  ];
  return {
    name: team.name,
    description: team.description,
    lead: positionOf(lead),
    members: team.agents.filter((agent) => agent !== lead).map(positionOf),
    channels: channelsOf(team).map(({ name, kind, enabled }) => ({ name, kind, enabled })),
    stages: team.stages.map(({ name }) => name),
    approvals: team.policies.approval_mode === 'auto' ? [] : guarded,
    memory: team.memory?.enabled ? team.memory.scope : null,
  };
}
