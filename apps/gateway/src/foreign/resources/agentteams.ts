import { leadOf, listOf, mcpServerSchema, oneLine, Problem, type Agent, type Team } from '@convoke/contracts';
import { z } from 'zod';
import { checkModel } from '../../api/agents/agents';
import { validated } from '../../api/http/bodies';
import { usesServer } from '../../api/teams/organisation';
import { Plan } from './plan';

const API_VERSIONS = ['agentteams.io/v1beta1', 'hiclaw.io/v1beta1'];
const KINDS = ['worker', 'team', 'human', 'manager'] as const;

const text = z.union([z.string(), z.number().transform(String)]);
const lower = <T extends string>(values: T[]) => z.string().toLowerCase().pipe(z.enum(values));
const list = <T>(item: z.ZodType<T>) => z.array(item).max(200);
const envelopeSchema = z.object({
  apiVersion: z
    .string()
    .refine(
      (version) => API_VERSIONS.includes(version.toLowerCase()),
      `must be ${API_VERSIONS.join(' or ')}`,
    ),
  kind: lower([...KINDS]),
  metadata: z.object({ name: text }),
  spec: z.record(z.string(), z.unknown()).nullish(),
});
const workerSchema = z
  .object({
    name: text,
    model: text,
    modelProvider: text,
    identity: text,
    soul: text,
    agents: text,
    skills: list(text),
    mcpServers: list(
      z.union([text, z.object({ name: text, url: text, transport: lower(['http', 'sse']).optional() })]),
    ),
    state: lower(['running', 'sleeping', 'stopped']),
  })
  .partial();
const mapping = z.record(z.string(), z.unknown());
const teamSpecSchema = z
  .object({
    description: text,
    workerMembers: list(z.object({ name: text, role: lower(['team_leader', 'worker']).default('worker') })),
    leader: mapping,
    workers: list(mapping),
  })
  .partial();
const humanSpecSchema = z.object({
  permissionLevel: z.coerce.number().pipe(z.literal([1, 2, 3])),
  accessibleTeams: list(text).default([]),
  accessibleWorkers: list(text).default([]),
});

export const isAgentTeamsResource = (document: object): boolean => 'apiVersion' in document;

/** Translates one Worker, Team, Human or Manager. */
export async function applyAgentTeams(plan: Plan, document: unknown): Promise<void> {
  const { kind, metadata, spec } = validated(envelopeSchema, document);
  const { name } = metadata;
  const subject = `${kind} "${name}"`;
  const { organisation } = plan;
  // Deleting the Manager's resource takes back what it set, and leaves the standalone agents.
  if (kind === 'manager')
    return shape(
      plan,
      subject,
      organisation.manager,
      leadOf(organisation.manager),
      (!plan.deleting && spec) || {},
    );
  if (plan.deleting) {
    if (kind === 'human') return plan.removeHuman(name);
    return kind === 'worker' ? organisation.removeAgent(name) : organisation.removeTeam(name);
  }
  if (kind === 'worker') return void (await applyWorker(plan, name, spec ?? {}));

  if (kind === 'human') {
    const {
      permissionLevel: level,
      accessibleTeams: teams,
      accessibleWorkers: workers,
    } = read(plan, subject, humanSpecSchema, spec ?? {});
    return plan.putHuman(name, level === 1 ? 'everything' : { teams: level === 2 ? teams : [], workers });
  }

  const {
    description = '',
    workerMembers = [],
    leader,
    workers = [],
  } = read(plan, subject, teamSpecSchema, spec ?? {});
  const members = [...workerMembers];
  for (const inline of leader ? [leader, ...workers] : workers) {
    const member = validated(z.object({ name: text }), inline).name;
    await applyWorker(plan, member, inline);
    members.push({ name: member, role: inline === leader ? 'team_leader' : 'worker' });
  }
  const [lead, ...rivals] = members.filter(({ role }) => role === 'team_leader');
  if (!lead || rivals.length > 0) throw new Problem('invalid', `${subject} needs exactly one leader.`);
  organisation.compose(name, { description, lead: lead.name, members: members.map((each) => each.name) });
}

function applyWorker(plan: Plan, name: string, spec: Record<string, unknown>): Promise<void> {
  const { organisation } = plan;
  const { team, agent } = organisation.own(name) ?? {
    team: organisation.manager,
    agent: organisation.addAgent(name),
  };
  return shape(plan, `worker "${name}"`, team, agent, spec);
}

async function shape(
  plan: Plan,
  subject: string,
  team: Team,
  agent: Agent,
  spec: Record<string, unknown>,
): Promise<void> {
  const {
    model,
    modelProvider,
    identity,
    soul,
    agents,
    skills = [],
    mcpServers = [],
    state,
  } = read(plan, subject, workerSchema, spec);
  const ref = model && (modelProvider ? `${modelProvider}/${model}` : model);
  const known =
    ref &&
    (await checkModel(plan.organisation, ref).then(
      () => true,
      () => false,
    ));
  if (ref && !known)
    plan.warn(
      `${subject}: "${ref}" names no provider that is known here, so the default model is used. Write provider/model.`,
    );

  const grants = agent.allowed_tools.filter((tool) => !tool.endsWith('__*'));
  for (const server of mcpServers) {
    const { name, url, transport } =
      typeof server === 'string' ? { name: server, url: undefined, transport: undefined } : server;
    const earlier = team.mcp_servers.find((each) => each.name === name);
    if (transport === 'sse')
      plan.warn(`${subject}: MCP server "${name}" is spoken to by streamable HTTP, not SSE.`);
    if (url) address(plan, team, agent, { name, url });
    if (url || earlier) grants.push(`${name}__*`);
    else plan.warn(`${subject}: MCP server "${name}" has no url, and is left out.`);
  }
  const files = Object.entries({
    ...agent.context_files,
    'IDENTITY.md': identity,
    'SOUL.md': soul,
    'AGENTS.md': agents,
  }).filter(([, content]) => content);
  const dropped = [
    ...Object.keys(agent.context_files).filter((name) => !files.some(([kept]) => kept === name)),
    ...agent.required_skills.filter((name) => !skills.includes(name)),
  ];
  if (dropped.length > 0 && !plan.deleting)
    plan.warn(`${subject} loses what the file does not name: ${listOf(dropped, 30)}.`);
  Object.assign(agent, {
    model: known ? ref : undefined,
    // Its delegator chooses it by this.
    goal: agent.goal || oneLine((identity ?? soul ?? '').replace(/^#+ /gm, ''), 240),
    context_files: Object.fromEntries(files) as Record<string, string>,
    required_skills: skills,
    allowed_tools: grants,
    // An agent that waits costs nothing here, so there is no sleeping.
    state: state === 'stopped' ? 'stopped' : 'running',
  } satisfies Partial<Agent>);
}

/** A team has one MCP server of each name, whichever of its agents use it. */
function address(plan: Plan, team: Team, agent: Agent, { name, url }: { name: string; url: string }): void {
  const key = `${team.name}/${name}`;
  const given = plan.addresses.get(key);
  const earlier = team.mcp_servers.find((each) => each.name === name);
  const others = team.agents
    .filter((each) => each !== agent && usesServer(each, name))
    .map((each) => each.name);
  if (others.length > 0 && given && given !== url)
    throw new Problem(
      'conflict',
      `${agent.name} and ${listOf(others, 30)} give different addresses to MCP server "${name}". Rename one.`,
    );
  if (others.length > 0 && earlier?.url !== url)
    plan.warn(
      `The address that ${agent.name} gives MCP server "${name}" also holds for ${listOf(others, 30)}.`,
    );
  plan.addresses.set(key, url);
  if (earlier) earlier.url = url;
  else team.mcp_servers.push(validated(mcpServerSchema, { name, url }));
}

/** Names the fields that mean nothing here. A key with no value is no key. */
function read<Shape extends z.ZodRawShape>(
  plan: Plan,
  subject: string,
  schema: z.ZodObject<Shape>,
  spec: Record<string, unknown>,
) {
  const known = new Map(Object.keys(schema.shape).map((key) => [key.toLowerCase(), key]));
  const given = Object.entries(spec).filter(([, value]) => value !== null);
  const ignored = given.map(([key]) => key).filter((key) => !known.has(key.toLowerCase()));
  if (ignored.length > 0)
    plan.warn(`${subject}: these fields mean nothing in Convoke, and are ignored: ${listOf(ignored, 30)}.`);
  return validated(
    schema,
    Object.fromEntries(given.map(([key, value]) => [known.get(key.toLowerCase()) ?? key, value])),
  );
}
