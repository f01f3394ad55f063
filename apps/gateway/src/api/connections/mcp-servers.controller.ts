import { Bus } from '@convoke/bus';
import {
  MCP_TEST_MS,
  mcpServerSchema,
  mcpTestSchema,
  Problem,
  SYSTEM,
  type McpServer,
  type McpServerView,
  type McpTestResult,
  type Principal,
} from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import {
  etagOf,
  keptServer,
  type Definitions,
  type ServerRecord,
  type TeamRecord,
} from '@convoke/domain/definitions';
import { withoutCredentials, withServerCredentials } from '@convoke/secrets';
import { requireSoundServer } from '@convoke/teams';
import { Body, Controller, Get, HttpCode, Param, Post, Put, Query } from '@nestjs/common';
import type { z } from 'zod';
import { Access, Caller } from '../access/access';
import { validated } from '../http/bodies';
import { Conditional, IfMatch } from '../http/etags';
import { pageSchema, type Page } from '../http/paging';
import { Teams } from '../teams/teams';
import { HeldController, holderSchema, type Holder } from './held.controller';

const bodySchema = mcpServerSchema.partial({ name: true });
type ServerBody = z.infer<typeof bodySchema>;
/** A handshake and a list, and room for the answer. */
const TEST_PATIENCE_MS = 2 * MCP_TEST_MS + 20_000;

@Controller('v1/mcp-servers')
export class McpServersController extends HeldController<ServerRecord, McpServerView> {
  constructor(
    teams: Teams,
    private readonly bus: Bus,
  ) {
    super(teams, 'mcp_server');
  }

  @Get()
  @Access('admin')
  async list(@Query({ schema: pageSchema }) page: Page) {
    const { items, next_cursor } = await this.page(page);
    return { mcp_servers: items, next_cursor };
  }

  @Put(':name')
  @Access('admin')
  @Conditional()
  put(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Query({ schema: holderSchema }) { team }: Holder,
    @Body({ schema: bodySchema }) body: ServerBody,
    @IfMatch() if_match?: string,
  ) {
    return this.write(caller, name, {
      edit: 'put_mcp_server',
      team,
      server: this.sealed(name, body),
      if_match,
    });
  }

  /** A runner connects, since its machine has the programs and the network that a run will have. */
  @Post(':name/test')
  @Access('admin')
  @HttpCode(200)
  async test(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Query({ schema: holderSchema }) { team }: Holder,
    @Body({ schema: mcpTestSchema }) body: z.infer<typeof mcpTestSchema>,
  ): Promise<McpTestResult> {
    const { bus } = this;
    const definitions = await this.teams.definitions();
    const server = body.server
      ? keptServer(
          this.sealed(name, body.server),
          this.findIn(definitions, definitions.team(team), name)?.definition,
        )
      : withServerCredentials(this.require(definitions, team, name).definition, this.teams.sealField);
    if (!(await bus.presence.alive()).includes('worker-runner'))
      throw new Problem('unavailable', 'No worker-runner is running, and only that can test an MCP server.');
    // It can start a program.
    await bus.transact(SYSTEM, (change) => audit(change, caller.name, 'mcp_server.test', `${team}/${name}`));
    return bus.ask(SYSTEM, 'mcp.test_requested', { server }, TEST_PATIENCE_MS);
  }

  private sealed(name: string, body: ServerBody): McpServer {
    const server = validated(mcpServerSchema, { ...body, name });
    requireSoundServer(server);
    return withServerCredentials(server, this.teams.sealField);
  }

  protected allOf(definitions: Definitions, team: TeamRecord) {
    return definitions.serversOf(team);
  }

  protected findIn(definitions: Definitions, team: TeamRecord, name: string) {
    return definitions.findServer(team, name);
  }

  protected viewOf(team: TeamRecord, server: ServerRecord): McpServerView {
    const definition = withoutCredentials(withServerCredentials(server.definition, this.teams.sealField));
    return { ...server, name: definition.name, team: team.definition.name, definition, etag: etagOf(server) };
  }
}
