import {
  agentSchema,
  KEPT_SECRET,
  listOf,
  mcpServerSchema,
  Problem,
  type AgentChanges,
  type EditOf,
  type WorkerDescription,
} from '@convoke/contracts';
import { matchesTool } from '../../actors/delegates';
import { withContextFile, etagOfFile } from '../context-files';
import { agentRecordOf, type Member } from '../definitions';
import type { Draft } from '../draft';
import { refuseStale } from '../etags';
import { usesServer } from '../names';
import type { AgentRecord } from '../records';
import { parsed } from './parsed';
import { patchAgent, settingsOfAgent } from './settings';

function agentToEdit(draft: Draft, edit: { agent: string; team?: string; if_match?: string }): Member {
  const member = draft.agent(edit.agent, edit.team);
  refuseStale(edit.if_match, draft.etagOfAgent(member), `Agent "${member.agent.definition.name}"`);
  return member;
}

function addStandalone(draft: Draft, name: string): Member {
  if (draft.findStandalone(name))
    throw new Problem('conflict', `There already is an agent "${name}".`, { field: 'agent_key' });
  const id = draft.newId();
  const agent = agentRecordOf(id, 'api', parsed(agentSchema, { name, id }, `Agent "${name}"`));
  draft.addAgent(draft.manager, agent);
  return { team: draft.manager, agent };
}

/** A predefined agent with a description is summoned. A goal among its settings is used as it is written. */
export function createAgent(draft: Draft, { agent: name, changes }: EditOf<'create_agent'>): void {
  const member = addStandalone(draft, name);
  change(draft, member, changes);
  const { type, goal } = member.agent.definition;
  if (type === 'predefined' && goal.trim() && !changes.settings?.goal) summon(draft, member.agent);
}

export const changeAgent = (draft: Draft, edit: EditOf<'change_agent'>): void =>
  change(draft, agentToEdit(draft, edit), edit.changes);

export const summonAgent = (draft: Draft, edit: EditOf<'summon_agent'>): void =>
  summon(draft, agentToEdit(draft, edit).agent);

export function deleteAgent(draft: Draft, edit: EditOf<'delete_agent'>): void {
  const member = agentToEdit(draft, edit);
  const { team, agent } = member;
  if (draft.leadOf(team) === agent)
    throw new Problem(
      'conflict',
      `${agent.definition.name} leads team "${team.definition.name}". Give the team another lead, or delete it.`,
    );
  draft.dropAgent(member);
}

export function writeContextFile(draft: Draft, edit: EditOf<'write_context_file'>): void {
  const { name, content, if_match } = edit;
  const { definition } = draft.agent(edit.agent, edit.team).agent;
  refuseStale(if_match, etagOfFile(definition.context_files, name), name);
  definition.context_files = withContextFile(definition.context_files, name, content);
}

function summon(draft: Draft, { definition }: AgentRecord): void {
  if (!definition.goal.trim())
    throw new Problem('invalid', `${definition.name} has no description to be summoned from.`);
  definition.summoning = { attempt: draft.newId() };
}

function change(draft: Draft, { team, agent }: Member, changes: AgentChanges): void {
  const { definition } = agent;
  const before = settingsOfAgent(agent);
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
  if (provider && !model)
    throw new Problem('invalid', 'A provider needs a model with it.', { field: 'model' });
  if (type === 'open' && team !== draft.manager && draft.leadOf(team) !== agent)
    throw new Problem(
      'invalid',
      `A lead cannot delegate to open agents, and ${definition.name} is a member of team "${team.definition.name}".`,
    );
  const goal = changes.description ?? changes.other_config?.description;
  const state = status && (status === 'active' ? 'running' : 'stopped');
  const given = Object.entries({ display_name, type, goal, role, allowed_tools, required_skills, state });
  Object.assign(definition, Object.fromEntries(given.filter(([, value]) => value !== undefined)));
  if (model !== undefined) definition.model = (provider ? `${provider}/${model}` : model) || undefined;
  if (changes.acp !== undefined && changes.acp !== KEPT_SECRET) definition.acp = changes.acp ?? undefined;
  if (changes.approvals)
    agent.approvals = changes.approvals.map((rule) => ({ ...rule, agents: [definition.name] }));
  if (changes.settings) patchAgent(draft, { team, agent }, before, changes.settings);
}

/** Sets every field that another system's resource has, creating the agent if need be. */
export function describeAgent(
  draft: Draft,
  { agent: name, description, quiet }: EditOf<'describe_agent'>,
): void {
  const member =
    name === null
      ? { team: draft.manager, agent: draft.leadOf(draft.manager) }
      : (draft.findStandalone(name) ?? addStandalone(draft, name));
  const { definition } = member.agent;
  const { goal, context_files: given, required_skills, mcp_servers, state, runtime: acp } = description;
  draft.describedAgents.add(member.agent.id);
  const subject = name === null ? 'the Manager' : `worker "${name}"`;
  const warn = (text: string) => draft.warnings.push(subject + text);
  const model = modelOf(draft, description, subject);

  const grants = definition.allowed_tools.filter((tool) => !tool.endsWith('__*'));
  const servers = mcp_servers.map((server) => {
    const id = serverFor(draft, member, server);
    if (!id)
      throw new Problem(
        'invalid',
        `${subject}: mcpServers names "${server.name}", which is not defined here. Write it as {name, url}, or define it with PUT /v1/mcp-servers/${server.name}.`,
      );
    grants.push(`${server.name}__*`);
    return id;
  });

  if (acp && !matchesTool(grants, 'run_command'))
    warn(`: ${acp} may not run commands until run_command is among its allowed_tools.`);
  delete definition.metadata.runtime;

  const files = Object.entries({ ...definition.context_files, ...given }).filter(([, content]) => content);
  const dropped = [
    ...Object.keys(definition.context_files).filter((name) => !files.some(([kept]) => kept === name)),
    ...definition.required_skills.filter((name) => !required_skills.includes(name)),
    ...(definition.acp && !acp ? ['its runtime'] : []),
  ];
  if (dropped.length > 0 && !quiet) warn(` loses what the file does not name: ${listOf(dropped, 30)}.`);

  Object.assign(definition, {
    model,
    goal: definition.goal || goal,
    context_files: Object.fromEntries(files),
    required_skills,
    allowed_tools: grants,
    acp,
    state,
  });
  const isGranted = (id: string) =>
    usesServer(definition, draft.records.servers.get(id)?.definition.name ?? '');
  member.agent.mcp_servers = [...new Set([...servers, ...member.agent.mcp_servers.filter(isGranted)])];
}

/** The model that the resource names, at a provider that serves it. No other stands in. */
function modelOf(draft: Draft, { model, provider }: WorkerDescription, subject: string): string | undefined {
  if (provider && !(model && draft.knowsModel(`${provider}/${model}`)))
    throw new Problem(
      'invalid',
      `${subject}: modelProvider "${provider}" ${model ? `is not known here. Define it with PUT /v1/providers/${provider}, or name another` : 'needs a model with it'}.`,
    );
  if (!model || provider) return provider ? `${provider}/${model}` : undefined;
  const ref = draft.refOfModel(model);
  if (!ref)
    throw new Problem(
      'invalid',
      `${subject}: model "${model}" is served by no provider that is known here. Write provider/model, or list it under the "models" of a provider (PUT /v1/providers/NAME).`,
    );
  if (ref !== model)
    draft.warnings.push(`${subject}: "${model}" names no provider, and is called as ${ref}.`);
  return ref;
}

/** A team has one MCP server of each name, whichever of its agents use it. Returns its id. */
function serverFor(
  draft: Draft,
  { team, agent }: Member,
  { name, url, transport }: WorkerDescription['mcp_servers'][number],
): string | undefined {
  const earlier = draft.serversOf(team).find(({ definition }) => definition.name === name);
  if (!url) return earlier?.id;
  const key = `${team.id}/${name}`;
  const given = draft.addresses.get(key);
  const sharing = draft.agentsOf(team).filter((each) => each !== agent && usesServer(each.definition, name));
  const others = listOf(
    sharing.map(({ definition }) => definition.name),
    30,
  );
  if (others && given && given !== url)
    throw new Problem(
      'conflict',
      `${agent.definition.name} and ${others} give different addresses to MCP server "${name}". Rename one.`,
    );
  draft.addresses.set(key, url);
  if (earlier?.definition.url === url && earlier.definition.transport === transport) return earlier.id;
  if (others)
    draft.warnings.push(
      `The address that ${agent.definition.name} gives MCP server "${name}" also holds for ${others}.`,
    );

  // A new record, since agents of other teams may refer to the earlier one.
  const id = draft.newId();
  const definition = parsed(
    mcpServerSchema,
    { ...earlier?.definition, name, url, transport },
    `MCP server "${name}"`,
  );
  draft.records.servers.set(id, { id, version: 0, origin: 'api', definition });
  for (const holder of [team.definition, ...draft.agentsOf(team)])
    holder.mcp_servers = holder.mcp_servers.map((each) =>
      draft.records.servers.get(each)?.definition.name === name ? id : each,
    );
  return id;
}
