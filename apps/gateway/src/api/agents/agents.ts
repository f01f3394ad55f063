import { randomUUID } from 'node:crypto';
import { Bus, randomId, recordKind } from '@convoke/bus';
import {
  agentSchema,
  leadOf,
  MANAGER_TEAM,
  Problem,
  SYSTEM,
  type Agent,
  type AgentChanges,
  type AgentView,
  type Principal,
  type Team,
} from '@convoke/contracts';
import { currentId, nextWorkerIds, personId } from '@convoke/domain/definitions';
import { resolveModel } from '@convoke/models';
import { sha256 } from '@convoke/workspace';
import { Organisation } from '../teams/organisation';

const MAX_CONTEXT_FILES = 20;
export const TEAM_FILE = 'TEAM.md';

export function viewOfAgent(team: Team, agent: Agent): AgentView {
  const [provider = null, ...model] = (agent.model ?? team.models.default_model)?.split('/') ?? [];
  const { summoning } = agent;
  return {
    id: agent.id ?? `${team.name}/${agent.name}`,
    agent_key: agent.name,
    display_name: agent.display_name ?? agent.name,
    agent_type: agent.type,
    team: team.name === MANAGER_TEAM ? null : team.name,
    leads: leadOf(team).name === agent.name,
    role: agent.role,
    description: agent.goal,
    provider,
    model: model.join('/') || null,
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
  };
}

/** Refuses a model whose provider neither Convoke nor any applied team knows. */
export async function checkModel(organisation: Organisation, ref: string): Promise<void> {
  await resolveModel(
    ref,
    Object.fromEntries(organisation.all.flatMap(({ models }) => Object.entries(models.providers))),
    {},
  );
}

export async function changeAgent(
  organisation: Organisation,
  team: Team,
  agent: Agent,
  changes: AgentChanges,
): Promise<void> {
  const {
    display_name,
    agent_type: type,
    provider,
    model,
    role,
    status,
    allowed_tools,
    required_skills,
  } = changes;
  if (provider && !model) throw new Problem('invalid', 'A provider needs a model with it.');
  if (type === 'open' && team.name !== MANAGER_TEAM && leadOf(team) !== agent)
    throw new Problem(
      'invalid',
      `A lead cannot delegate to open agents, and ${agent.name} is a member of team "${team.name}".`,
    );
  const goal = changes.description ?? changes.other_config?.description;
  const given = {
    display_name,
    type,
    goal,
    role,
    allowed_tools,
    required_skills,
    state: status && (status === 'active' ? 'running' : 'stopped'),
  };
  Object.assign(agent, Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)));
  if (model !== undefined) agent.model = (provider ? `${provider}/${model}` : model) || undefined;
  if (model && agent.model) await checkModel(organisation, agent.model);
}

export function summon(agent: Agent): void {
  if (!agent.goal.trim())
    throw new Problem('invalid', `${agent.name} has no description to be summoned from.`);
  Object.assign(agent, { id: agent.id ?? randomUUID(), summoning: { attempt: randomId() } });
}

/** What one human has made of an open agent's context files. */
export async function personalFiles(bus: Bus, team: Team, agent: Agent, human: Principal) {
  const workerId = team.name === MANAGER_TEAM ? await bus.read.get(nextWorkerIds(agent.name)) : undefined;
  const agentId = agent.id ?? workerId ?? [await currentId(bus, team.name), agent.name];
  return recordKind('personal-files', { owner: 'gateway', schema: () => agentSchema.shape.context_files })(
    SYSTEM,
    sha256(JSON.stringify([agentId, personId(human)])),
  );
}

export async function contextFilesFor(
  bus: Bus,
  team: Team,
  agent: Agent,
  human: Principal,
): Promise<Agent['context_files']> {
  return {
    ...agent.context_files,
    ...(agent.type === 'open' && (await bus.read.get(await personalFiles(bus, team, agent, human)))),
  };
}

export function withFile(
  files: Agent['context_files'],
  name: string,
  content: string | undefined,
): Agent['context_files'] {
  if (name.toLowerCase() === TEAM_FILE.toLowerCase())
    throw new Problem('conflict', `${TEAM_FILE} follows the team's roster. Change the team.`);
  const { [name]: earlier, ...others } = files;
  if (content === undefined && earlier === undefined)
    throw new Problem('not_found', `There is no file ${name} to delete.`);
  if (Object.keys(others).length >= MAX_CONTEXT_FILES)
    throw new Problem('too_large', `An agent may have ${MAX_CONTEXT_FILES} context files.`);
  return content === undefined ? others : { ...files, [name]: content };
}
