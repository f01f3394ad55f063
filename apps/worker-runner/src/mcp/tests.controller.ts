import { Bus } from '@convoke/bus';
import {
  durationMs,
  MCP_TEST_MS,
  messageOf,
  oneLine,
  Problem,
  type EventOf,
  type McpServer,
  type McpTestResult,
} from '@convoke/contracts';
import { LoginNeeded, McpLogins, resolvedServer } from '@convoke/mcp';
import { Secrets } from '@convoke/platform';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { causeOfKind } from './errors';
import { modelNames } from './names';
import { isOffered, listTools, type Offered } from './tool-list';
import { statusOf } from './troubles';

const MAX_TOOLS = 500;
const MAX_DESCRIPTION_CHARS = 300;
/** Nobody waits for an older test any more, and it would start a program. */
const MAX_AGE_MS = 3 * MCP_TEST_MS;

@Controller()
export class McpTestsController {
  constructor(
    private readonly bus: Bus,
    private readonly secrets: Secrets,
    private readonly logins: McpLogins,
  ) {}

  @EventPattern('mcp.test_requested')
  async requested(event: EventOf<'mcp.test_requested'>) {
    if (Date.now() - Date.parse(event.at) > MAX_AGE_MS) return;
    const testing = this.test(event.data.server);
    await testing.catch(() => {});
    return this.bus.handle(event, () => testing);
  }

  private async test(server: McpServer): Promise<McpTestResult> {
    let tools: Offered[];
    try {
      tools = this.secrets.redactAll(await this.list(server)).slice(0, MAX_TOOLS);
    } catch (error) {
      const needsLogin = causeOfKind(error, LoginNeeded);
      const hasHeaders = Object.keys(server.headers ?? {}).length > 0;
      if (needsLogin && !hasHeaders) return { needs_sign_in: true, tools: [] };
      if (server.url && (needsLogin || [401, 403].includes(statusOf(error) ?? 0)))
        throw new Problem(
          'invalid',
          `The server refuses ${hasHeaders ? 'these headers. Check the key' : 'a request with no key'}.`,
          {
            field: 'headers',
          },
        );
      if (/spawn .* ENOENT/.test(messageOf(error)))
        throw new Problem(
          'invalid',
          `The runner's machine has no such program${server.cwd ? ', or no such working folder' : ''}.`,
          { field: 'command' },
        );
      const cause = this.secrets.redact(messageOf(error)).replace(' Check its entry under mcp_servers.', '');
      throw new Problem('invalid', cause, { field: server.url ? 'url' : 'command' });
    }
    const offered = tools.map(({ name }) => name).filter((name) => isOffered(server, name));
    const grants = modelNames(server.name, offered);
    return {
      needs_sign_in: false,
      tools: tools.map(({ name, description = '' }) => ({
        name,
        grant: grants[offered.indexOf(name)] ?? null,
        description: oneLine(description, MAX_DESCRIPTION_CHARS),
      })),
    };
  }

  /** On a connection of its own, so that it proves a fresh start and disturbs no run. */
  private async list(stored: McpServer): Promise<Offered[]> {
    const timeout = durationMs(stored.timeout) > MCP_TEST_MS ? `${MCP_TEST_MS / 1000}s` : stored.timeout;
    const server = resolvedServer({ ...stored, timeout }, this.secrets);
    const { connectTo } = await import('./client');
    const client = await connectTo(server, this.logins, (text) => this.secrets.redact(text));
    try {
      return await listTools(client, durationMs(timeout));
    } finally {
      await client.close().catch(() => {});
    }
  }
}
