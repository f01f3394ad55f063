import {
  listOf,
  messageOf,
  Problem,
  type McpServer,
  type Trouble,
  type TroubleKind,
} from '@convoke/contracts';
import { LoginNeeded, PassingFailure } from '@convoke/mcp';
import { setbackOf, troubleOfStatus } from '../remote/troubles';
import { causeOfKind, SessionExpired } from './errors';

/** Whether an HTTP server's failure can pass. The client wraps what it met, so this follows the causes. */
function kindOf(error: unknown): TroubleKind | undefined {
  if (typeof error !== 'object' || error === null) return undefined;
  const { name, status, cause } = error as Error & { status?: unknown };
  if (typeof status === 'number') return troubleOfStatus(status);
  return name === 'TypeError' ? setbackOf(error)?.kind : kindOf(cause);
}

export function statusOf(error: unknown): number | undefined {
  const { status, cause } = Object(error) as Error & { status?: unknown };
  return typeof status === 'number' ? status : cause ? statusOf(cause) : undefined;
}

function loginAdvice({ oauth, headers }: McpServer, { challenge }: LoginNeeded, command: string): string {
  if (!challenge.lacks_scope) {
    const hasHeaders = Object.keys(headers ?? {}).length > 0;
    return `It needs a sign-in: run \`${command}\`, or press Sign in on the dashboard's MCP Servers page.${hasHeaders ? ' If it takes a key instead, check its headers.' : ''}`;
  }
  const scopes = challenge.scope?.split(' ') ?? [];
  const unasked = oauth?.scopes ? scopes.filter((scope) => !oauth.scopes?.includes(scope)) : [];
  const first = unasked.length > 0 ? `add ${listOf(unasked, 10)} to its oauth.scopes, and ` : '';
  return `It needs a sign-in with more rights${scopes.length > 0 ? ` (${listOf(scopes, 10)})` : ''}: ${first}run \`${command}\`.`;
}

/** The trouble that a request met, if it can pass. For a call, only if the server has certainly not acted on it. */
export function troubleIn(
  error: unknown,
  server: McpServer,
  { isCall, loginCommand }: { isCall: boolean; loginCommand: string },
): Trouble | undefined {
  if (!server.url) return undefined;
  const subject = `MCP server "${server.name}"`;
  const source = { kind: 'mcp_server', name: server.name } as const;
  const needed = causeOfKind(error, LoginNeeded);
  if (needed)
    return {
      kind: 'key',
      subject,
      source: { ...source, kind: 'mcp_login' },
      reason: loginAdvice(server, needed, loginCommand),
    };
  const passing = causeOfKind(error, PassingFailure);
  if (passing)
    return {
      kind: 'outage',
      subject,
      source,
      reason: `${passing.message} If this lasts, run \`${loginCommand}\`.`,
    };
  const kind = !isCall || statusOf(error) === 401 ? kindOf(error) : undefined;
  return kind && { kind, subject, source, reason: messageOf(error) };
}

/** What the model is told of a call that failed. */
export function callFailure(error: unknown, { name }: McpServer): Problem {
  if (error instanceof Problem) return error;
  const status = statusOf(error) ?? 0;
  const isRefused =
    (error as Error).name === 'ProtocolError' ||
    error instanceof SessionExpired ||
    (status >= 400 && status < 500 && status !== 408);
  return new Problem(
    'invalid',
    isRefused
      ? `${name} refused the call: ${messageOf(error)}`
      : `${name} did not answer (${messageOf(error)}). The call may or may not have taken effect: check before you repeat it.`,
  );
}
