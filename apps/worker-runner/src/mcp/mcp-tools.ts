import { defineTool, type Identity, type Tool } from '@convoke/agent';
import { Bus, recordKind } from '@convoke/bus';
import {
  clip,
  durationMs,
  messageOf,
  Problem,
  shellWord,
  TroubledCall,
  type McpServer,
} from '@convoke/contracts';
import { matchesTool } from '@convoke/domain/actors';
import { LoginNeeded, McpLogins } from '@convoke/mcp';
import { Secrets } from '@convoke/platform';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { McpConnections } from './connections';
import { causeOfKind } from './errors';
import { concerns, modelNames } from './names';
import { resultOf } from './results';
import { isOffered, listTools, offeredSchema, type Offered } from './tool-list';
import { callFailure, troubleIn } from './troubles';

/** Providers take 128 tools in a request, the built-in ones included. */
const MAX_GRANTED_TOOLS = 100;
const MAX_DESCRIPTION_CHARS = 2000;

/** A server's tools as a run first saw them, so that no agent's tool list changes under it. */
const toolLists = recordKind('mcp-tools', { owner: 'worker-runner', schema: () => z.array(offeredSchema()) });

@Injectable()
export class McpTools {
  constructor(
    private readonly bus: Bus,
    private readonly connections: McpConnections,
    private readonly logins: McpLogins,
    private readonly secrets: Secrets,
  ) {}

  async toolsFor(identity: Identity): Promise<Tool[]> {
    const { team, agent } = identity;
    const servers = team.mcp_servers.filter(({ name }) =>
      agent.allowed_tools.some((pattern) => concerns(pattern, name)),
    );
    const lists = await Promise.all(
      servers.map(async (server) => {
        const offered = (await this.listOf(identity, server)).filter(({ name }) => isOffered(server, name));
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

  private async listOf(identity: Identity, server: McpServer): Promise<Offered[]> {
    const { run, team } = identity;
    const ref = toolLists(run.id, `${team.name}/${server.name}`);
    const known = await this.bus.read.get(ref);
    if (known) return known;
    const tools = await this.connections
      .use(server, run, (client) => listTools(client, durationMs(server.timeout)))
      .catch(async (error: unknown) => {
        await this.waitIfTroubled(error, server, identity, null);
        throw error instanceof Problem
          ? error
          : new Problem('invalid', `MCP server "${server.name}" did not list its tools: ${messageOf(error)}`);
      });
    const offered = JSON.parse(this.secrets.redact(JSON.stringify(tools))) as Offered[];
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
      faultsIn: async (args) => (await import('./argument-faults')).argumentFaults(inputSchema, args),
      run: async (args, context) => {
        // With no output schema in it, the SDK keeps a result that differs from the server's promise: the call was made.
        const toolDefinition = { name: own, inputSchema };
        const options = { signal: context.signal, timeout: durationMs(server.timeout), toolDefinition };
        const result = await this.connections
          .use(server, context.run, (client) => client.callTool({ name: own, arguments: args }, options))
          .catch(async (error: unknown) => {
            await this.waitIfTroubled(error, server, context, context.callId);
            throw callFailure(error, server);
          });
        return resultOf(result, context);
      },
    });
  }

  /** Throws what makes the actor wait, if the error is trouble that can pass. */
  private async waitIfTroubled(error: unknown, server: McpServer, who: Identity, callId: string | null) {
    const trouble = troubleIn(error, server, {
      isCall: callId !== null,
      loginCommand: loginCommand(server, who),
    });
    if (!trouble) return;
    const needed = causeOfKind(error, LoginNeeded);
    if (needed) await this.logins.noteNeeded(server, needed.challenge);
    throw new TroubledCall(callId, trouble);
  }
}

/** The path of a team file is not known here, but a server that has asked for a sign-in is found by its name. */
function loginCommand({ name }: McpServer, { run, snapshot, team }: Identity): string {
  const isApplied = !(snapshot.from_file && team.name === run.team);
  return `convoke mcp login ${name}${isApplied ? ` --team ${shellWord(team.name)}` : ''}`;
}
