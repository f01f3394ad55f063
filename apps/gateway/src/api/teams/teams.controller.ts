import {
  agentSchema,
  leadOf,
  newTeamSchema,
  Problem,
  reaches,
  teamChangesSchema,
  type LinkView,
  type Principal,
  type Team,
  type TeamChanges,
  type TeamView,
} from '@convoke/contracts';
import { delegatesOf, kindOf } from '@convoke/domain/actors';
import { etagOf, type Definitions } from '@convoke/domain/definitions';
import { withoutCredentials } from '@convoke/secrets';
import { withoutDefaults } from '@convoke/teams';
import { Body, Controller, Delete, Get, HttpCode, Param, Patch, Post, Put, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller } from '../access/access';
import { Conditional, IfMatch, Tagged } from '../http/etags';
import { pageOfList, pageSchema, type Page } from '../http/paging';
import { SettingsEditor } from './settings';
import { teamNamed, Teams } from './teams';

const linkSchema = z.strictObject({ max_concurrent: agentSchema.shape.max_concurrent.unwrap() });

function viewOfTeam(definitions: Definitions, team: Team): TeamView {
  const record = definitions.findTeam(team.name);
  return {
    id: team.id ?? team.name,
    version: record?.version ?? 0,
    origin: record?.origin ?? 'file',
    etag: record ? definitions.etagOfTeam(record) : etagOf(team),
    name: team.name,
    description: team.description,
    lead: leadOf(team).name,
    has_repository: Boolean(team.repository?.path ?? team.repository?.url),
    workspace_scope: team.workspace.scope,
    progress: team.progress ?? null,
    agents: team.agents.map(({ name, role, goal, model, state, allowed_tools }) => ({
      name,
      role,
      goal,
      model: model ?? team.models.default_model ?? null,
      state,
      allowed_tools,
    })),
  };
}

const viewIn = (definitions: Definitions, name: string) =>
  viewOfTeam(definitions, definitions.compose(definitions.team(name)));

@Controller('v1')
export class TeamsController {
  constructor(
    private readonly teams: Teams,
    private readonly editor: SettingsEditor,
  ) {}

  @Get('teams')
  @Access('viewer')
  async list(@Caller() caller: Principal, @Query({ schema: pageSchema }) page: Page) {
    const definitions = await this.teams.definitions();
    const visible = definitions.applied.filter(({ name }) => reaches(caller, name));
    const { items, next_cursor } = pageOfList(visible, ({ name }) => name, page);
    return { teams: items.map((team) => viewOfTeam(definitions, team)), next_cursor };
  }

  @Post('teams')
  @Access('admin')
  @Tagged()
  async create(
    @Caller() caller: Principal,
    @Body({ schema: newTeamSchema })
    { name: team, new_agents = [], ...changes }: z.infer<typeof newTeamSchema>,
  ) {
    const agents = new_agents.map(({ agent_key: agent, settings }, index) => {
      const at = `new_agents.${index}.`;
      if (agent !== changes.lead && !changes.members?.includes(agent))
        throw new Problem('invalid', `"${agent}" is neither the lead nor a member.`, {
          field: `${at}agent_key`,
        });
      return { edit: { edit: 'create_agent', agent, changes: { settings: settings ?? {} } }, at } as const;
    });
    const edit = { edit: 'create_team', team, changes } as const;
    return this.detailOf(await this.editor.edit(caller.name, 'team.create', team, ...agents, { edit }), team);
  }

  @Get('teams/:team')
  @Access('viewer')
  @Tagged()
  async show(@Caller() caller: Principal, @Param('team') name: string) {
    const definitions = await this.teams.definitions();
    const team = teamNamed(definitions, name, (each) => reaches(caller, each));
    const record = definitions.findTeam(team.name);
    return {
      ...viewOfTeam(definitions, team),
      ...(caller.role === 'admin' && {
        definition: withoutCredentials(withoutDefaults(this.teams.sealed(team))),
        settings: record && this.editor.shownOfTeam(definitions, record),
      }),
    };
  }

  @Put('teams/:team')
  @Access('admin')
  @Conditional()
  async apply(
    @Caller() caller: Principal,
    @Param('team') name: string,
    @Body() body: unknown,
    @IfMatch() ifMatch?: string,
  ) {
    const { team, warnings } = await this.teams.parse(body);
    if (team.name !== name)
      throw new Problem(
        'invalid',
        `The path names "${name}" and the body "${team.name}". Make them the same.`,
      );
    warnings.push(...(await this.teams.apply(caller.name, team, ifMatch)));
    return { ...viewIn(await this.teams.definitions(), name), warnings };
  }

  @Patch('teams/:team')
  @Access('admin')
  @Conditional()
  async update(
    @Caller() caller: Principal,
    @Param('team') team: string,
    @Body({ schema: teamChangesSchema }) changes: TeamChanges,
    @IfMatch() if_match?: string,
  ) {
    const edit = { edit: 'change_team', team, changes, if_match } as const;
    return this.detailOf(await this.editor.edit(caller.name, 'team.update', team, { edit }), team);
  }

  private detailOf(
    { definitions, warnings }: { definitions: Definitions; warnings: string[] },
    name: string,
  ) {
    const settings = this.editor.shownOfTeam(definitions, definitions.team(name));
    return { ...viewIn(definitions, name), settings, warnings };
  }

  @Get('teams/:team/dependents')
  @Access('admin')
  dependents(@Caller() caller: Principal, @Param('team') team: string) {
    return this.teams.dependents(caller.name, { edit: 'delete_team', team });
  }

  @Delete('teams/:team')
  @Access('admin')
  @HttpCode(204)
  @Conditional()
  async remove(@Caller() caller: Principal, @Param('team') team: string, @IfMatch() if_match?: string) {
    await this.teams.edit(caller.name, 'team.delete', team, { edit: 'delete_team', team, if_match });
  }

  @Get('links')
  @Access('viewer')
  async links(@Caller() caller: Principal, @Query({ schema: pageSchema }) page: Page) {
    const teams = (await this.teams.definitions()).all;
    const links = teams
      .filter(({ name }) => reaches(caller, name))
      .flatMap((team) =>
        team.agents.flatMap((from) =>
          delegatesOf(
            { teams },
            {
              kind: kindOf(team, from),
              team: team.name,
              agent: from.name,
              depth: leadOf(team) === from ? 0 : 1,
            },
          ).map(({ name, agent }): LinkView => ({
            team: team.name,
            from: from.name,
            to: name,
            max_concurrent: agent.max_concurrent,
          })),
        ),
      );
    const { items, next_cursor } = pageOfList(
      links,
      ({ team, from, to }) => JSON.stringify([team, from, to]),
      page,
    );
    return { links: items, next_cursor };
  }

  /** The limit is the agent's, so it holds for every link that leads to it. */
  @Put('links/:team/:agent')
  @Access('admin')
  async setLink(
    @Caller() caller: Principal,
    @Param('team') team: string,
    @Param('agent') to: string,
    @Body({ schema: linkSchema }) limit: z.infer<typeof linkSchema>,
  ): Promise<LinkView> {
    const definitions = await this.teams.edit(caller.name, 'link.update', `${team}/${to}`, {
      edit: 'set_link',
      team,
      to,
      ...limit,
    });
    return { team, from: definitions.leadOf(definitions.team(team)).definition.name, to, ...limit };
  }
}
