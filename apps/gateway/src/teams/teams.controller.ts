import { Bus } from '@convoke/bus';
import { leadOf, Problem, reaches, teamSchema, type Principal, type Team } from '@convoke/contracts';
import { appliedTeams, conversationKey, memoryOf } from '@convoke/state';
import { parseTeam } from '@convoke/teams';
import { Body, Controller, Delete, Get, HttpCode, Param, Put, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller } from '../access/access';
import { pageOfList, pageSchema, type Page } from '../http/paging';
import { Teams } from './teams';

const memoryQuerySchema = z.object({
  conversation: z.string().min(1).max(500).optional(),
  /** With `lead`, for a team that is run from its file and never applied. */
  scope: teamSchema.shape.memory.unwrap().shape.scope.unwrap().optional(),
  lead: z.string().optional(),
});

/** Providers are left out: they hold credentials. */
const viewOf = (team: Team) => ({
  name: team.name,
  description: team.description,
  lead: leadOf(team).name,
  agents: team.agents.map(({ name, role, goal, model, state, allowed_tools }) => ({
    name,
    role,
    goal,
    model: model ?? team.models.default_model ?? null,
    state,
    allowed_tools,
  })),
});

@Controller('v1/teams')
export class TeamsController {
  constructor(
    private readonly bus: Bus,
    private readonly teams: Teams,
  ) {}

  @Get()
  @Access('viewer')
  async list(@Caller() caller: Principal, @Query({ schema: pageSchema }) page: Page) {
    const visible = (await appliedTeams(this.bus)).filter(({ name }) => reaches(caller, name));
    const { items, next_cursor } = pageOfList(visible, ({ name }) => name, page);
    return { teams: items.map(viewOf), next_cursor };
  }

  @Put(':team')
  @Access('admin')
  async apply(@Caller() caller: Principal, @Param('team') name: string, @Body() body: unknown) {
    const { team, warnings } = parseTeam(body);
    if (team.name !== name)
      throw new Problem(
        'invalid',
        `The path names "${name}" and the body "${team.name}". Make them the same.`,
      );
    await this.teams.apply(caller.name, team);
    return { ...viewOf(team), warnings };
  }

  @Delete(':team')
  @Access('admin')
  @HttpCode(204)
  remove(@Caller() caller: Principal, @Param('team') name: string) {
    return this.teams.remove(caller.name, name);
  }

  /** What the team shares, or else what it remembers of one of the caller's own conversations. */
  @Get(':team/memory')
  @Access('viewer')
  async memory(
    @Caller() caller: Principal,
    @Param('team') name: string,
    @Query({ schema: memoryQuerySchema }) query: z.infer<typeof memoryQuerySchema>,
  ) {
    const { conversation, scope, lead } = query;
    const team =
      scope && lead
        ? teamSchema.parse({ name, agents: [{ name: lead }], memory: { scope } })
        : await this.teams.named(name, (each) => reaches(caller, each));
    if (team.memory?.scope === 'conversation' && !conversation)
      throw new Problem('invalid', `Team "${team.name}" remembers each conversation apart. Name one.`);
    const memory = memoryOf(
      team,
      conversationKey(caller.name, team.name, leadOf(team).name, conversation ?? ''),
    );
    return { entries: memory ? await this.bus.read.items(memory) : [], next_cursor: null };
  }
}
