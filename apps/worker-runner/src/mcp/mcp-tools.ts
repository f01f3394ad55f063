import { defineTool, type Identity, type Tool } from '@convoke/agent';
import { Bus, recordKind, type Stored } from '@convoke/bus';
import {
  clip,
  durationMs,
  messageOf,
  Problem,
  TroubledCall,
  type McpServer,
  type Run,
  type Team,
} from '@convoke/contracts';
import { matchesTool } from '@convoke/domain/actors';
import { Secrets } from '@convoke/platform';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { McpConnections } from './connections';
import { concerns, modelNames } from './names';
import { resultOf } from './results';
import { troubleIn } from './troubles';

/** Providers take 128 tools in a request, the built-in ones included. */
const MAX_GRANTED_TOOLS = 100;
const MAX_DESCRIPTION_CHARS = 2000;

const offeredSchema = () =>
  z.object({
    name: z.string(),
    description: z.string().optional(),
    inputSchema: z.looseObject({ type: z.literal('object') }),
    annotations: z
      .looseObject({ readOnlyHint: z.boolean().optional(), idempotentHint: z.boolean().optional() })
      .optional(),
  });
type Offered = Stored<typeof offeredSchema>;

/** A server's tools as a run first saw them, so that no agent's tool list changes under it. */
const toolLists = recordKind('mcp-tools', { owner: 'worker-runner', schema: () => z.array(offeredSchema()) });

@Injectable()
export class McpTools {
  constructor(
    private readonly bus: Bus,
    private readonly connections: McpConnections,
    private readonly secrets: Secrets,
  ) {}

  async toolsFor({ run, team, agent }: Identity): Promise<Tool[]> {
    const servers = team.mcp_servers.filter(({ name }) =>
      agent.allowed_tools.some((pattern) => concerns(pattern, name)),
    );
    const lists = await Promise.all(
      servers.map(async (server) => {
        const offered = await this.listOf(run, team, server);
        const names = modelNames(
          server.name,
          offered.map(({ name }) => name),
        );
        return offered.map((each, index) => this.toolOf(server, each, names[index] as string));
      }),
    );
    const granted = lists
      .flat()
      .filter(({ name, alias = name }) =>
        [name, alias].some((each) => matchesTool(agent.allowed_tools, each)),
      );
    if (granted.length <= MAX_GRANTED_TOOLS) return granted;
    throw new Problem(
      'too_large',
      `${agent.name} is granted ${granted.length} MCP tools, and the limit is ${MAX_GRANTED_TOOLS}. Name those that it needs in allowed_tools.`,
    );
  }

  private async listOf(run: Run, team: Team, server: McpServer): Promise<Offered[]> {
    const ref = toolLists(run.id, `${team.name}/${server.name}`);
    const known = await this.bus.read.get(ref);
    if (known) return known;
    const { tools } = await this.connections
      .use(server, run, (client) => client.listTools(undefined, { timeout: durationMs(server.timeout) }))
      .catch((error: unknown) => {
        const kind = server.url && troubleIn(error);
        if (kind)
          throw new TroubledCall(null, {
            kind,
            subject: `MCP server "${server.name}"`,
            reason: messageOf(error),
          });
        throw error instanceof Problem
          ? error
          : new Problem('invalid', `MCP server "${server.name}" did not list its tools: ${messageOf(error)}`);
      });
    const distinct = new Map(
      tools.map(({ name, description, inputSchema, annotations }) => [
        name,
        { name, description, inputSchema, annotations },
      ]),
    );
    const offered = JSON.parse(this.secrets.redact(JSON.stringify([...distinct.values()]))) as Offered[];
    return this.bus.transact(
      run.id,
      async (change) => (await change.get(ref)) ?? (change.put(ref, offered), offered),
    );
  }

  private toolOf(
    server: McpServer,
    { name: own, description, inputSchema, annotations }: Offered,
    name: string,
  ): Tool {
    const hints = server.trust_hints ? annotations : undefined;
    const alias = `${server.name}__${own}`;
    const { $schema, ...jsonSchema } = inputSchema;
    return defineTool({
      name,
      alias,
      description: clip(description ?? own, MAX_DESCRIPTION_CHARS),
      schema: z.record(z.string(), z.unknown()),
      jsonSchema: { properties: {}, ...jsonSchema },
      roles: ['worker'],
      outside: true,
      effect: hints?.readOnlyHint ? 'read' : 'write',
      repeatable:
        Boolean(hints?.readOnlyHint || hints?.idempotentHint) ||
        [own, name, alias].some((each) => matchesTool(server.repeatable, each)),
      run: async (args, context) => {
        const options = { signal: context.signal, timeout: durationMs(server.timeout) };
        const result = await this.connections
          .use(server, context.run, (client) => client.callTool({ name: own, arguments: args }, options))
          .catch((error: unknown) => {
            if (error instanceof Problem) throw error;
            const refused = (error as Error).name === 'ProtocolError';
            throw new Problem(
              'invalid',
              refused
                ? `${server.name} refused the call: ${messageOf(error)}`
                : `${server.name} did not answer (${messageOf(error)}). The call may or may not have taken effect: check before you repeat it.`,
            );
          });
        return resultOf(result, context);
      },
    });
  }
}
