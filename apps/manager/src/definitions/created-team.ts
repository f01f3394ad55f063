import type { CREATE_TEAM, CREATE_WORKER, ToolContext } from '@convoke/agent';
import { AUTO_TEAM, MANAGER_TEAM, Problem, type Team } from '@convoke/contracts';
import { unmetTerms } from '@convoke/domain/access';
import { isSameName } from '@convoke/domain/definitions';
import { grantable, parseTeam, setsApprovers } from '@convoke/teams';
import type { z } from 'zod';

/** The ways in which a model writes the role of a team's lead. */
const LEADING_ROLE = /^((team[ _-]?)?lead(er)?|captain)$/i;

export type Member = z.infer<typeof CREATE_WORKER.schema>;

/** A member as a team file writes it, with those of its tools that the Manager may pass on. */
export const agentOf = (
  { allowed_tools = [], skills = [], required_skills = [], ...rest }: Member,
  manager: Team,
  shared: string[] = [],
) => ({
  ...rest,
  allowed_tools: grantable(allowed_tools, manager),
  required_skills: [...new Set([...shared, ...skills, ...required_skills])],
});

/** The team that a call of `create_team` describes, checked as a team file is. */
export async function createdTeam(
  { members, skills = [], ...settings }: z.infer<typeof CREATE_TEAM.schema>,
  context: ToolContext,
): Promise<Team> {
  const { team: own, agent, snapshot } = context;
  const { name, description } = settings;
  if ([MANAGER_TEAM, AUTO_TEAM].includes(name.toLowerCase()))
    throw new Problem('conflict', `The name "${name}" is kept for a built-in team. Choose another.`);
  const shared = skills.map((skill) => skill.name);
  const agents = members.map((member) => ({
    ...agentOf(member, own, shared),
    ...(LEADING_ROLE.test(member.role ?? '') && { role: 'lead' }),
  }));
  const isLed = agents.some(({ role }) => role === 'lead');
  const { team } = parseTeam({
    ...settings,
    agents: isLed ? agents : [{ name: `${name}-lead`, role: 'lead', goal: description }, ...agents],
    created_by: 'manager',
  });
  await checkApprovals(team, context);
  // The applied Manager lends its providers at each run, so a key that is replaced there is replaced here.
  team.models = { providers: snapshot.from_file ? own.models.providers : {}, default_model: agent.model };
  return team;
}

/** A rule that could never hold, or that nobody could decide, is refused. */
async function checkApprovals({ approvals }: Team, { bus, team: manager }: ToolContext): Promise<void> {
  for (const [index, { tool, approvers, quorum }] of approvals.entries()) {
    const refuse = (why: string) => new Problem('invalid', `approvals[${index}]: ${why}`);
    const [, server] = /^([\w-]+?)__/.exec(tool) ?? [];
    if (server && !manager.mcp_servers.some(({ name }) => isSameName(name, server)))
      throw refuse(`"${tool}" names no MCP server that the Manager has.`);
    if (approvers.length > 0 && setsApprovers(manager))
      throw refuse("the Manager's policies say who approves. Leave approvers out.");
    const unmet = await unmetTerms(bus, { approvers, quorum });
    if (unmet) throw refuse(`${unmet}. Change approvers or quorum, or leave them out.`);
  }
}
