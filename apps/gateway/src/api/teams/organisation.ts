import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  agentSchema,
  hasLeadRole,
  leadOf,
  listOf,
  MANAGER_TEAM,
  Problem,
  teamSchema,
  type Agent,
  type Team,
  type TeamChanges,
} from '@convoke/contracts';
import { agentNamed, defaultManager } from '@convoke/domain/definitions';
import { validated } from '../http/bodies';

export const usesServer = ({ allowed_tools }: Agent, server: string): boolean =>
  allowed_tools.some((tool) => tool.startsWith(`${server}__`));

/** Every applied team, for a rule to change. The standalone agents are the members of the Manager's. */
export class Organisation {
  private readonly teams: Map<string, Team>;

  constructor(applied: Team[]) {
    this.teams = new Map(
      [defaultManager(), ...structuredClone(applied)].map((team) => [team.name.toLowerCase(), team]),
    );
  }

  get all(): Team[] {
    return [...this.teams.values()];
  }

  get manager(): Team {
    return this.teams.get(MANAGER_TEAM) as Team;
  }

  find(name: string): Team | undefined {
    return this.teams.get(name.toLowerCase()) ?? this.all.find(({ id }) => id === name);
  }

  team(name: string): Team {
    const team = this.find(name);
    if (!team) throw new Problem('not_found', `There is no team "${name}".`);
    return team;
  }

  put(team: Team): void {
    this.teams.set(team.name.toLowerCase(), team);
  }

  /** The Manager's file does not know of the standalone agents that were made through the API, and they stay. */
  apply(team: Team): void {
    const isKept = ({ id, name }: Agent) =>
      id && !team.agents.some((each) => each.name.toLowerCase() === name.toLowerCase());
    this.put({
      ...structuredClone(team),
      agents: [
        ...structuredClone(team.agents),
        ...(team.name === MANAGER_TEAM ? this.manager.agents.filter(isKept) : []),
      ],
    });
  }

  agent(name: string, team?: string): { team: Team; agent: Agent } {
    return agentNamed(this.all, name, team);
  }

  /** The standalone agent of this name, or the one that was made so and has since joined a team. */
  own(name: string): { team: Team; agent: Agent } | undefined {
    const all = this.all.flatMap((team) => team.agents.map((agent) => ({ team, agent })));
    return all.find(
      ({ team, agent }) =>
        (agent.id || team === this.manager) &&
        (agent.id === name || agent.name.toLowerCase() === name.toLowerCase()),
    );
  }

  addAgent(name: string): Agent {
    if (this.own(name)) throw new Problem('conflict', `There already is an agent "${name}".`);
    const agent = validated(agentSchema, { name, id: randomUUID() });
    this.manager.agents.push(agent);
    return agent;
  }

  removeAgent(name: string, teamName?: string): void {
    const { team, agent } = this.agent(name, teamName);
    if (leadOf(team) === agent)
      throw new Problem(
        'conflict',
        `${agent.name} leads team "${team.name}". Give the team another lead, or delete it.`,
      );
    team.agents = team.agents.filter((each) => each !== agent);
  }

  /** Makes a team of standalone agents, or changes who is in one. Whoever leaves is standalone again. */
  compose(name: string, { description, lead, members, workspace_scope, progress }: TeamChanges): Team {
    const team = this.find(name) ?? {
      ...validated(teamSchema, { name, id: randomUUID(), agents: [{ name }] }),
      agents: [],
    };
    Object.assign(team, {
      description: description ?? team.description,
      progress: progress ?? team.progress,
    });
    team.workspace.scope = workspace_scope ?? team.workspace.scope;
    if (lead === undefined && members === undefined) return team;
    if (team === this.manager)
      throw new Problem(
        'invalid',
        "The Manager's members are the standalone agents. Create or delete those.",
      );

    const earlier = [...team.agents];
    const earlierLead = earlier.length > 0 ? leadOf(team) : undefined;
    const head = lead === undefined ? (earlierLead as Agent) : this.enlist(team, lead);
    const rest = (members?.map((each) => this.enlist(team, each)) ?? earlier).filter((each) => each !== head);
    const open = rest.find(({ type }) => type === 'open');
    if (open)
      throw new Problem(
        'invalid',
        `A lead cannot delegate to open agents, and ${open.name} is one. Make it predefined.`,
      );
    team.agents = [...new Set([head, ...rest])];
    for (const agent of rest) if (hasLeadRole(agent)) agent.role = 'worker';
    if (!hasLeadRole(head)) head.role = 'lead';
    for (const agent of earlier) if (!team.agents.includes(agent)) this.move(agent, team, this.manager);
    this.put(team);
    return team;
  }

  /** The agents of a team file go with it. */
  removeTeam(name: string): void {
    const team = this.team(name);
    const standalone = team === this.manager ? team.agents.flatMap(({ id, name }) => (id ? name : [])) : [];
    if (standalone.length > 0)
      throw new Problem(
        'conflict',
        `The standalone agents would go with the Manager. Delete them first: ${listOf(standalone, 30)}.`,
      );
    this.teams.delete(team.name.toLowerCase());
    if (team.name === MANAGER_TEAM) this.put(defaultManager());
    else if (team.id) for (const agent of team.agents) this.move(agent, team, this.manager);
  }

  private enlist(team: Team, name: string): Agent {
    const member = team.agents.find(
      (agent) => agent.id === name || agent.name.toLowerCase() === name.toLowerCase(),
    );
    if (member) return member;
    const { team: from, agent } = this.own(name) ?? this.agent(name);
    if (from !== this.manager || agent === leadOf(from))
      throw new Problem(
        'conflict',
        `${agent.name} is in team "${from.name}", and an agent is in one team at most.`,
      );
    this.move(agent, from, team);
    return agent;
  }

  /** Its grants need their servers and skills, and the rules that guard them must hold wherever it goes. */
  private move(agent: Agent, from: Team, to: Team): void {
    if (
      to === this.manager &&
      this.manager.agents.some(({ name }) => name.toLowerCase() === agent.name.toLowerCase())
    )
      throw new Problem(
        'conflict',
        `${agent.name} cannot become standalone, because a standalone agent has that name.`,
      );
    for (const server of from.mcp_servers.filter(({ name }) => usesServer(agent, name))) {
      const namesake = to.mcp_servers.find(({ name }) => name === server.name);
      if (isDeepStrictEqual(namesake, server)) continue;
      if (namesake && to.agents.some((each) => each !== agent && usesServer(each, server.name)))
        throw new Problem(
          'conflict',
          `${agent.name} and team "${to.name}" have different MCP servers called "${server.name}". Rename one.`,
        );
      to.mcp_servers = [...to.mcp_servers.filter((each) => each !== namesake), { ...server }];
    }
    from.agents = from.agents.filter((each) => each !== agent);
    to.agents = [
      ...to.agents,
      Object.assign(agent, {
        id: agent.id ?? randomUUID(),
        role: hasLeadRole(agent) ? 'worker' : agent.role,
      }),
    ];
    const isMissing = ({ name }: { name: string }) =>
      agent.required_skills.includes(name) && !to.skills.some((each) => each.name === name);
    to.skills.push(...from.skills.filter(isMissing));
    to.web.search ??= from.web.search;
    const covering = from.approvals.filter(
      (rule) => rule.agents.length === 0 || rule.agents.includes(agent.name),
    );
    to.approvals.push(...covering.map((rule) => ({ ...rule, agents: [agent.name] })));
    from.approvals = from.approvals.flatMap((rule) =>
      rule.agents.join() === agent.name
        ? []
        : [{ ...rule, agents: rule.agents.filter((each) => each !== agent.name) }],
    );
  }
}
