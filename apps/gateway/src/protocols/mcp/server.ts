import { pipeline } from 'node:stream/promises';
import { Problem } from '@convoke/contracts';
import { packageVersion } from '@convoke/host';
import type { Log } from '@convoke/platform';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import type { Request as HttpRequest, Response } from 'express';
import type { Program } from '../program';
import { toolsFor } from './tools';

const INSTRUCTIONS =
  'Each ask_ tool gives a task to a team of agents. A run can take long: call get_run until it has ended, and do not ask again. ' +
  'When a run waits for an approval, tell your user. No tool can give one.';

async function serverFor(program: Program, log: Log): Promise<McpServer> {
  const server = new McpServer(
    { name: 'convoke', version: packageVersion() },
    { instructions: INSTRUCTIONS, capabilities: { tools: { listChanged: false } } },
  );
  for (const { name, run, ...described } of await toolsFor(program)) {
    server.registerTool(name, described, async (args, { mcpReq }) => {
      const progressToken = mcpReq._meta?.progressToken;
      let progress = 0;
      const tell = async (message: string) => {
        if (progressToken === undefined) return;
        await mcpReq.notify({
          method: 'notifications/progress',
          params: { progressToken, progress: ++progress, message },
        });
      };
      try {
        return await run(args, tell);
      } catch (error) {
        if (!(error instanceof Problem) && !program.gone.aborted) log.error({ err: error }, `${name} failed`);
        const text =
          error instanceof Problem ? error.message : "Convoke failed. The gateway's log has the cause.";
        return { isError: true, content: [{ type: 'text', text }] };
      }
    });
  }
  return server;
}

/** Answers one request with a server that holds the caller's tools alone. */
export async function serveMcp(
  program: Program,
  log: Log,
  request: HttpRequest,
  response: Response,
): Promise<void> {
  const server = await serverFor(program, log);
  const handler = createMcpHandler(() => server);
  const headers = Object.entries(request.headers).map(([name, value]) => [name, String(value)]);
  try {
    const reply = await handler.fetch(
      new Request(`http://convoke${request.path}`, { method: 'POST', headers, signal: program.gone }),
      { parsedBody: request.body ?? null },
    );
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).flushHeaders();
    if (reply.body) await pipeline(reply.body, response);
    else response.end();
  } finally {
    await handler.close();
  }
}
