import { Bus } from '@convoke/bus';
import {
  contextFileNameSchema,
  hasRole,
  Problem,
  SYSTEM,
  type ContextFile,
  type Principal,
} from '@convoke/contracts';
import { delegatesOf, describeDelegate, kindOf } from '@convoke/domain/actors';
import { contextFilesFor, etagOfFile, TEAM_FILE, writePersonalFile } from '@convoke/domain/definitions';
import { Body, Controller, Delete, Get, HttpCode, Param, Put, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller } from '../access/access';
import { validated } from '../http/bodies';
import { Conditional, IfMatch, Tagged } from '../http/etags';
import { Teams } from '../teams/teams';
import { agentFor, teamQuerySchema, type TeamQuery } from './reach';

const contentSchema = z.strictObject({ content: z.string().max(50_000) });

const viewOf = (name: string, content: string, editable: boolean): ContextFile => ({
  name,
  content,
  editable,
  etag: etagOfFile({ [name]: content }, name) as string,
});

@Controller('v1/agents/:agent/files')
export class ContextFilesController {
  constructor(
    private readonly bus: Bus,
    private readonly teams: Teams,
  ) {}

  @Get()
  @Access('viewer')
  async list(
    @Caller() caller: Principal,
    @Param('agent') name: string,
    @Query({ schema: teamQuerySchema }) query: TeamQuery,
  ) {
    const definitions = await this.teams.definitions();
    const member = agentFor(definitions, caller, name, query.team);
    const [team, agent] = [definitions.compose(member.team), member.agent.definition];
    const editable = hasRole(caller, agent.type === 'open' ? 'operator' : 'admin');
    const files = Object.entries(await contextFilesFor(this.bus, member.agent, caller)).map(
      ([file, content]) => viewOf(file, content, editable),
    );
    const roster = delegatesOf(
      { teams: definitions.all },
      { kind: kindOf(team, agent), team: team.name, agent: agent.name, depth: 0 },
    ).map((each) => describeDelegate(each, team.name));
    const content = [`# ${team.name}`, '', 'You can delegate to:', '', ...roster, ''].join('\n');
    return {
      files: roster.length > 0 ? [...files, viewOf(TEAM_FILE, content, false)] : files,
      next_cursor: null,
    };
  }

  @Get(':name')
  @Access('viewer')
  @Tagged()
  async show(
    @Caller() caller: Principal,
    @Param('agent') agent: string,
    @Param('name') name: string,
    @Query({ schema: teamQuerySchema }) query: TeamQuery,
  ) {
    const file = (await this.list(caller, agent, query)).files.find((each) => each.name === name);
    if (!file) throw new Problem('not_found', `There is no file ${name}.`);
    return file;
  }

  @Put(':name')
  @Access('operator')
  @Conditional()
  async write(
    @Caller() caller: Principal,
    @Param('agent') agent: string,
    @Param('name') name: string,
    @Query({ schema: teamQuerySchema }) { team }: TeamQuery,
    @Body({ schema: contentSchema }) { content }: z.infer<typeof contentSchema>,
    @IfMatch() if_match?: string,
  ) {
    await this.change(caller, { agent, team, name, content, if_match });
    return viewOf(name, content, true);
  }

  @Delete(':name')
  @Access('operator')
  @HttpCode(204)
  @Conditional()
  remove(
    @Caller() caller: Principal,
    @Param('agent') agent: string,
    @Param('name') name: string,
    @Query({ schema: teamQuerySchema }) { team }: TeamQuery,
    @IfMatch() if_match?: string,
  ) {
    return this.change(caller, { agent, team, name, content: null, if_match });
  }

  private async change(
    caller: Principal,
    wish: { agent: string; team?: string; name: string; content: string | null; if_match?: string },
  ): Promise<void> {
    validated(contextFileNameSchema, wish.name);
    const { agent } = agentFor(await this.teams.definitions(), caller, wish.agent, wish.team);
    if (agent.definition.type === 'open')
      return this.bus.transact(SYSTEM, (change) => writePersonalFile(change, agent, caller, wish));
    if (caller.role !== 'admin')
      throw new Problem(
        'forbidden',
        `Everyone shares the files of ${agent.definition.name}, so only an administrator may change them.`,
      );
    await this.teams.edit(caller.name, 'agent.update', wish.agent, { edit: 'write_context_file', ...wish });
  }
}
