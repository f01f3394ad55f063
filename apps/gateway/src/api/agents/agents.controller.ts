import { agentChangesSchema, newAgentSchema, type AgentChanges, type Principal } from '@convoke/contracts';
import type { Definitions, Member } from '@convoke/domain/definitions';
import { Body, Controller, Delete, Get, HttpCode, Param, Post, Put, Query, Req } from '@nestjs/common';
import type { z } from 'zod';
import { refuseUnkeptOfAgent } from '../../foreign/agent-fields';
import { Access, Caller } from '../access/access';
import { Conditional, IfMatch, Tagged } from '../http/etags';
import { pageOfList, pageSchema, type Page } from '../http/paging';
import { SettingsEditor } from '../teams/settings';
import { Teams } from '../teams/teams';
import { viewOfAgent } from './agents';
import { agentFor, canSee, teamQuerySchema, type TeamQuery } from './reach';

const viewIn = (definitions: Definitions, agent: string, team?: string) =>
  viewOfAgent(definitions, definitions.agent(agent, team));

@Controller('v1/agents')
export class AgentsController {
  constructor(
    private readonly teams: Teams,
    private readonly editor: SettingsEditor,
  ) {}

  @Get()
  @Access('viewer')
  async list(@Caller() caller: Principal, @Query({ schema: pageSchema }) page: Page) {
    const definitions = await this.teams.definitions();
    const { items, next_cursor } = pageOfList(
      definitions.members.filter((each) => canSee(definitions, caller, each)),
      ({ team, agent }) =>
        `${agent.definition.name} ${team === definitions.manager ? '' : team.definition.name}`,
      page,
    );
    return { agents: items.map((each) => viewOfAgent(definitions, each)), next_cursor };
  }

  @Post()
  @Access('admin')
  @Tagged()
  async create(
    @Caller() caller: Principal,
    @Body({ schema: newAgentSchema }) { agent_key: agent, ...changes }: z.infer<typeof newAgentSchema>,
    @Req() { body }: { body?: object },
  ) {
    refuseUnkeptOfAgent(body);
    const edit = { edit: 'create_agent', agent, changes } as const;
    const { definitions, warnings } = await this.editor.edit(caller.name, 'agent.create', agent, { edit });
    return { ...this.detailOf(definitions, definitions.agent(agent)), warnings };
  }

  @Get(':agent')
  @Access('viewer')
  @Tagged()
  async show(
    @Caller() caller: Principal,
    @Param('agent') name: string,
    @Query({ schema: teamQuerySchema }) query: TeamQuery,
  ) {
    const definitions = await this.teams.definitions();
    const member = agentFor(definitions, caller, name, query.team);
    return caller.role === 'admin' ? this.detailOf(definitions, member) : viewOfAgent(definitions, member);
  }

  @Put(':agent')
  @Access('admin')
  @Conditional()
  async update(
    @Caller() caller: Principal,
    @Param('agent') agent: string,
    @Query({ schema: teamQuerySchema }) { team }: TeamQuery,
    @Body({ schema: agentChangesSchema }) changes: AgentChanges,
    @Req() { body }: { body?: object },
    @IfMatch() if_match?: string,
  ) {
    refuseUnkeptOfAgent(body);
    const edit = { edit: 'change_agent', agent, team, changes, if_match } as const;
    const { definitions, warnings } = await this.editor.edit(caller.name, 'agent.update', agent, { edit });
    return { ...this.detailOf(definitions, definitions.agent(agent, team)), warnings };
  }

  @Get(':agent/dependents')
  @Access('admin')
  dependents(
    @Caller() caller: Principal,
    @Param('agent') agent: string,
    @Query({ schema: teamQuerySchema }) { team }: TeamQuery,
  ) {
    return this.teams.dependents(caller.name, { edit: 'delete_agent', agent, team });
  }

  @Delete(':agent')
  @Access('admin')
  @HttpCode(204)
  @Conditional()
  async remove(
    @Caller() caller: Principal,
    @Param('agent') agent: string,
    @Query({ schema: teamQuerySchema }) { team }: TeamQuery,
    @IfMatch() if_match?: string,
  ) {
    await this.teams.edit(caller.name, 'agent.delete', agent, {
      edit: 'delete_agent',
      agent,
      team,
      if_match,
    });
  }

  @Post(':agent/summon')
  @Access('admin')
  @HttpCode(202)
  @Conditional()
  async summonAgain(
    @Caller() caller: Principal,
    @Param('agent') agent: string,
    @Query({ schema: teamQuerySchema }) { team }: TeamQuery,
    @IfMatch() if_match?: string,
  ) {
    const edit = { edit: 'summon_agent', agent, team, if_match } as const;
    return viewIn(await this.teams.edit(caller.name, 'agent.summon', agent, edit), agent, team);
  }

  private detailOf(definitions: Definitions, member: Member) {
    return { ...viewOfAgent(definitions, member), settings: this.editor.shownOfAgent(definitions, member) };
  }
}
