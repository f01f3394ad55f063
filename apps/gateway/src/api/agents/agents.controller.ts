import { Bus } from '@convoke/bus';
import {
  agentChangesSchema,
  contextFileNameSchema,
  hasRole,
  leadOf,
  newAgentSchema,
  Problem,
  reaches,
  SYSTEM,
  type Agent,
  type AgentChanges,
  type ContextFile,
  type Principal,
  type Team,
} from '@convoke/contracts';
import { delegatesOf, describeDelegate, kindOf } from '@convoke/domain/actors';
import { agentNamed } from '@convoke/domain/definitions';
import { Body, Controller, Delete, Get, HttpCode, Param, Post, Put, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller, outOfReach } from '../access/access';
import { validated } from '../http/bodies';
import { pageOfList, pageSchema, type Page } from '../http/paging';
import { Organisation } from '../teams/organisation';
import { Teams } from '../teams/teams';
import {
  changeAgent,
  contextFilesFor,
  personalFiles,
  summon,
  TEAM_FILE,
  viewOfAgent,
  withFile,
} from './agents';

const teamQuerySchema = z.object({ team: z.string().max(100).optional() });
type TeamQuery = z.infer<typeof teamQuerySchema>;
const contentSchema = z.strictObject({ content: z.string().max(50_000) });

const canSee = (human: Principal, team: Team, agent: Agent) =>
  reaches(human, team.name, leadOf(team) === agent ? null : agent.name);

/** An agent of a team file has the id `<team>/<name>`. */
function agentFor(organisation: Organisation, human: Principal, name: string, teamName?: string) {
  const visible = organisation.all.filter((team) => team.agents.some((agent) => canSee(human, team, agent)));
  const all = visible.flatMap((team) => team.agents.map((agent) => ({ team, agent })));
  const found =
    all.find(({ team, agent }) => `${team.name}/${agent.name}` === name) ??
    agentNamed(visible, name, teamName);
  if (!canSee(human, found.team, found.agent)) throw outOfReach(human, `Agent "${name}"`);
  return found;
}

@Controller('v1/agents')
export class AgentsController {
  constructor(
    private readonly bus: Bus,
    private readonly teams: Teams,
  ) {}

  @Get()
  @Access('viewer')
  async list(@Caller() caller: Principal, @Query({ schema: pageSchema }) page: Page) {
    const { all } = await this.teams.organisation();
    const views = all.flatMap((team) =>
      team.agents.flatMap((agent) => (canSee(caller, team, agent) ? [viewOfAgent(team, agent)] : [])),
    );
    const { items, next_cursor } = pageOfList(
      views,
      ({ agent_key, team }) => `${agent_key} ${team ?? ''}`,
      page,
    );
    return { agents: items, next_cursor };
  }

  @Post()
  @Access('admin')
  create(
    @Caller() caller: Principal,
    @Body({ schema: newAgentSchema }) { agent_key, ...changes }: z.infer<typeof newAgentSchema>,
  ) {
    return this.teams.edit(caller.name, 'agent.create', agent_key, async (organisation) => {
      const agent = organisation.addAgent(agent_key);
      await changeAgent(organisation, organisation.manager, agent, changes);
      if (agent.type === 'predefined' && agent.goal.trim()) summon(agent);
      return viewOfAgent(organisation.manager, agent);
    });
  }

  @Get(':agent')
  @Access('viewer')
  async show(
    @Caller() caller: Principal,
    @Param('agent') name: string,
    @Query({ schema: teamQuerySchema }) query: TeamQuery,
  ) {
    const { team, agent } = agentFor(await this.teams.organisation(), caller, name, query.team);
    return viewOfAgent(team, agent);
  }

  @Put(':agent')
  @Access('admin')
  update(
    @Caller() caller: Principal,
    @Param('agent') name: string,
    @Query({ schema: teamQuerySchema }) query: TeamQuery,
    @Body({ schema: agentChangesSchema }) changes: AgentChanges,
  ) {
    return this.teams.edit(caller.name, 'agent.update', name, async (organisation) => {
      const { team, agent } = agentFor(organisation, caller, name, query.team);
      await changeAgent(organisation, team, agent, changes);
      return viewOfAgent(team, agent);
    });
  }

  @Delete(':agent')
  @Access('admin')
  @HttpCode(204)
  remove(
    @Caller() caller: Principal,
    @Param('agent') name: string,
    @Query({ schema: teamQuerySchema }) query: TeamQuery,
  ) {
    return this.teams.edit(caller.name, 'agent.delete', name, (organisation) => {
      const { team, agent } = agentFor(organisation, caller, name, query.team);
      organisation.removeAgent(agent.name, team.name);
    });
  }

  @Post(':agent/summon')
  @Access('admin')
  @HttpCode(202)
  summonAgain(
    @Caller() caller: Principal,
    @Param('agent') name: string,
    @Query({ schema: teamQuerySchema }) query: TeamQuery,
  ) {
    return this.teams.edit(caller.name, 'agent.summon', name, (organisation) => {
      const { team, agent } = agentFor(organisation, caller, name, query.team);
      summon(agent);
      return viewOfAgent(team, agent);
    });
  }

  @Get(':agent/files')
  @Access('viewer')
  async files(
    @Caller() caller: Principal,
    @Param('agent') name: string,
    @Query({ schema: teamQuerySchema }) query: TeamQuery,
  ) {
    const organisation = await this.teams.organisation();
    const { team, agent } = agentFor(organisation, caller, name, query.team);
    const editable = hasRole(caller, agent.type === 'open' ? 'operator' : 'admin');
    const files = Object.entries(await contextFilesFor(this.bus, team, agent, caller)).map(
      ([file, content]): ContextFile => ({ name: file, content, editable }),
    );
    const roster = delegatesOf(
      { teams: organisation.all },
      { kind: kindOf(team, agent), team: team.name, agent: agent.name, depth: 0 },
    );
    const content = [
      `# ${team.name}`,
      '',
      'You can delegate to:',
      '',
      ...roster.map((each) => describeDelegate(each, team.name)),
      '',
    ].join('\n');
    return {
      files: roster.length > 0 ? [...files, { name: TEAM_FILE, content, editable: false }] : files,
      next_cursor: null,
    };
  }

  @Put(':agent/files/:name')
  @Access('operator')
  async writeFile(
    @Caller() caller: Principal,
    @Param('agent') agent: string,
    @Param('name') name: string,
    @Query({ schema: teamQuerySchema }) query: TeamQuery,
    @Body({ schema: contentSchema }) { content }: z.infer<typeof contentSchema>,
  ): Promise<ContextFile> {
    await this.changeFile(caller, agent, query.team, name, content);
    return { name, content, editable: true };
  }

  @Delete(':agent/files/:name')
  @Access('operator')
  @HttpCode(204)
  deleteFile(
    @Caller() caller: Principal,
    @Param('agent') agent: string,
    @Param('name') name: string,
    @Query({ schema: teamQuerySchema }) query: TeamQuery,
  ) {
    return this.changeFile(caller, agent, query.team, name, undefined);
  }

  private changeFile(
    caller: Principal,
    agentName: string,
    teamName: string | undefined,
    name: string,
    content: string | undefined,
  ): Promise<void> {
    validated(contextFileNameSchema, name);
    return this.teams.edit(caller.name, 'agent.update', agentName, async (organisation) => {
      const { team, agent } = agentFor(organisation, caller, agentName, teamName);
      const ref = await personalFiles(this.bus, team, agent, caller);
      if (agent.type === 'open')
        return this.bus.transact(SYSTEM, async (change) =>
          change.put(ref, withFile((await change.get(ref)) ?? {}, name, content)),
        );
      if (caller.role !== 'admin')
        throw new Problem(
          'forbidden',
          `Everyone shares the files of ${agent.name}, so only an administrator may change them.`,
        );
      agent.context_files = withFile(agent.context_files, name, content);
    });
  }
}
