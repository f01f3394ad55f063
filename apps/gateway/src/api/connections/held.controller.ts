import { MANAGER_TEAM, Problem, type DefinitionEdit, type Principal } from '@convoke/contracts';
import type { Definitions, TeamRecord } from '@convoke/domain/definitions';
import { Delete, Get, HttpCode, Param, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller } from '../access/access';
import { Conditional, IfMatch, Tagged } from '../http/etags';
import { pageOfList, type Page } from '../http/paging';
import type { Teams } from '../teams/teams';

/** Teams name their providers and MCP servers as they like, so a name means one only within its team. */
export const holderSchema = z.object({ team: z.string().min(1).max(100).default(MANAGER_TEAM) });
export type Holder = z.infer<typeof holderSchema>;

const NOUNS = { provider: 'provider', mcp_server: 'MCP server' };

/** The routes that a team's providers and its MCP servers have in common. */
export abstract class HeldController<Held, View extends { name: string; team: string }> {
  constructor(
    protected readonly teams: Teams,
    private readonly kind: keyof typeof NOUNS,
  ) {}

  protected abstract allOf(definitions: Definitions, team: TeamRecord): Held[];
  protected abstract findIn(definitions: Definitions, team: TeamRecord, name: string): Held | undefined;
  protected abstract viewOf(team: TeamRecord, held: Held): View;

  @Get(':name')
  @Access('admin')
  @Tagged()
  async show(@Param('name') name: string, @Query({ schema: holderSchema }) { team }: Holder) {
    return this.view(await this.teams.definitions(), team, name);
  }

  @Get(':name/dependents')
  @Access('admin')
  dependents(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Query({ schema: holderSchema }) { team }: Holder,
  ) {
    return this.teams.dependents(caller.name, { edit: `delete_${this.kind}`, team, name });
  }

  @Delete(':name')
  @Access('admin')
  @HttpCode(204)
  @Conditional()
  async remove(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Query({ schema: holderSchema }) { team }: Holder,
    @IfMatch() if_match?: string,
  ) {
    const edit = { edit: `delete_${this.kind}`, team, name, if_match } as const;
    await this.teams.edit(caller.name, `${this.kind}.delete`, `${team}/${name}`, edit);
  }

  protected async page(page: Page) {
    const definitions = await this.teams.definitions();
    const views = definitions.teams.flatMap((team) =>
      this.allOf(definitions, team).map((each) => this.viewOf(team, each)),
    );
    return pageOfList(views, ({ name, team }) => `${name} ${team}`, page);
  }

  protected async write(caller: Principal, name: string, edit: DefinitionEdit & Holder): Promise<View> {
    const { team } = edit;
    return this.view(
      await this.teams.edit(caller.name, `${this.kind}.put`, `${team}/${name}`, edit),
      team,
      name,
    );
  }

  protected require(definitions: Definitions, team: string, name: string): Held {
    const held = this.findIn(definitions, definitions.team(team), name);
    if (!held) throw new Problem('not_found', `Team "${team}" has no ${NOUNS[this.kind]} "${name}".`);
    return held;
  }

  private view(definitions: Definitions, team: string, name: string): View {
    return this.viewOf(definitions.team(team), this.require(definitions, team, name));
  }
}
