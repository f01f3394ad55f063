import {
  CHANNEL_SECRETS,
  KEPT_SECRET,
  Problem,
  type McpServer,
  type Provider,
  type Team,
} from '@convoke/contracts';
import { providerOf } from '@convoke/models';
import { credentialFieldsOf, fillPlaceholders, placeholdersIn } from '@convoke/secrets';
import { barredVariables } from './barred-variables';
import { asReference } from './foreign/mcp-variables';
import { formatPath, type Path } from './places';
import { fault, warn, type Remark } from './remarks';
import { quote } from './spelling';

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const UNSENDABLE = /[^\t -~\x80-\xff]/;
/** Convoke adds these to a provider's address. */
const ENDPOINT = /\/(chat\/completions|completions|responses|messages)\/?$/i;
/** The options that Convoke sets itself, and where to say each instead. */
const OWN_OPTIONS: [RegExp, string][] = [
  [/^max_(completion_|output_)?tokens$/, 'set max_output_tokens on the provider'],
  [/^model$/, "set the agent's model"],
  [/^(messages|input|system|instructions)$/, "set the agent's goal"],
  [/^tools$/, "set the agent's allowed_tools"],
  [/^(n|stream)$/, 'delete it'],
];

/** An address, a key or a header's value, which may be `env:NAME`. */
interface Connection {
  holder: Record<string, unknown>;
  path: Path;
  kind: 'address' | 'key' | 'header' | 'other';
}

const KINDS = new Map<string, Connection['kind']>([
  ...['url', 'base_url', 'public_url'].map((key) => [key, 'address'] as const),
  ...['api_key', ...CHANNEL_SECRETS].map((key) => [key, 'key'] as const),
  ['app_id', 'other'],
]);

function* connectionsIn(part: object | undefined, path: Path): Iterable<Connection> {
  const holder = (part ?? {}) as Record<string, unknown>;
  for (const [key, kind] of KINDS) if (holder[key]) yield { holder, path: [...path, key], kind };
  const headers = (holder.headers ?? {}) as Record<string, unknown>;
  for (const name of Object.keys(headers))
    yield { holder: headers, path: [...path, 'headers', name], kind: 'header' };
}

/** Those of all but MCP servers. Git's addresses are left out, since they need not be URLs. */
function* connectionsOf({ models, agents, web, channels, sandbox }: Team): Iterable<Connection> {
  for (const [name, provider] of Object.entries(models.providers))
    yield* connectionsIn(provider, ['models', 'providers', name]);
  for (const [index, { a2a }] of agents.entries()) yield* connectionsIn(a2a, ['agents', index, 'a2a']);
  yield* connectionsIn(web.search, ['web', 'search']);
  for (const [index, channel] of channels.entries())
    if (channel.enabled) yield* connectionsIn(channel, ['channels', index]);
  for (const [index, each] of (sandbox.credentials ?? []).entries())
    yield* connectionsIn(each, ['sandbox', 'credentials', index]);
}

const keyOf = ({ path }: Connection) => String(path.at(-1));

/** Reads a whole `${NAME}` as `env:NAME`, and drops the space that was copied along with a value. */
export function tidyConnections(team: Team): void {
  for (const each of connectionsOf(team))
    each.holder[keyOf(each)] = asReference(String(each.holder[keyOf(each)]).trim()) || ' ';
}

/** What would otherwise fail only at the first call. No message quotes a value, which may be a secret. */
export function* checkConnections(team: Team, modelOverridden = false): Iterable<Remark> {
  for (const connection of connectionsOf(team)) yield* checkValue(connection, false);
  yield* barredVariables(team, credentialFieldsOf(team));
  const models = [
    team.models.default_model,
    ...team.agents.flatMap((each) => [each.model, ...each.fallback_models]),
  ];
  for (const [name, provider] of Object.entries(team.models.providers)) {
    const path = ['models', 'providers', name];
    yield* checkProvider(name, provider, path);
    const isUsed = !modelOverridden && models.some((ref) => ref?.startsWith(`${name}/`));
    if (!hasAddress(name, provider))
      yield (isUsed ? fault : warn)(
        path,
        `provider ${quote(name)} has no address; give it a base_url, such as http://127.0.0.1:8000/v1`,
      );
  }
  for (const [index, server] of team.mcp_servers.entries())
    yield* checkServer(server, ['mcp_servers', index]);
  for (const [index, domain] of team.web.allowed_domains.entries())
    if (/[/\s,]/.test(domain))
      yield fault(
        ['web', 'allowed_domains', index],
        `${quote(domain)} in web.allowed_domains is no host; write one host in each entry, with no scheme or path, such as docs.python.org`,
      );
}

/** For a provider that is written by itself. */
export const requireSoundProvider = (name: string, provider: Provider): void =>
  refuse([
    ...[...connectionsIn(provider, [])].flatMap((each) => [...checkValue(each, false)]),
    ...checkProvider(name, provider, []),
    ...barredVariables(provider),
  ]);

export const requireSoundServer = (server: McpServer): void =>
  refuse([
    ...(!server.url === !server.command
      ? [fault(['url'], 'an MCP server needs either a url or a command')]
      : []),
    ...checkServer(server, []),
    ...barredVariables(server),
  ]);

function refuse(remarks: Remark[]): void {
  const faults = remarks.filter(({ level }) => level === 'fault');
  const errors = faults.map(({ path, message }) => {
    // Beside its field, a message need not begin with that field's name.
    const sentence = message.startsWith(`${formatPath(path)} `)
      ? `This${message.slice(formatPath(path).length)}`
      : message;
    return { field: path.join('.'), detail: `${sentence.replace(/^./, (first) => first.toUpperCase())}.` };
  });
  if (faults.length > 0)
    throw new Problem('invalid', faults.map(({ message }) => message).join('\n'), { errors });
}

function* checkValue(connection: Connection, takesPlaceholders: boolean): Iterable<Remark> {
  const { holder, path, kind } = connection;
  const [subject, written] = [formatPath(path), String(holder[keyOf(connection)]).trim()];
  const refused = (why: string) => fault(path, `${subject} ${why}`);
  if (kind === 'header' && !HEADER_NAME.test(keyOf(connection)))
    yield refused('is no name of a header; write it with no space or colon, as in {X-Api-Key: env:NAME}');
  if (written === KEPT_SECRET || written.startsWith('sealed:')) return;
  if (/^env:/i.test(written)) {
    if (!/^env:\s*[\w.-]+$/.test(written)) yield refused('must name one variable, as in env:NAME');
    return;
  }
  const hasPlaceholders = placeholdersIn(written).length > 0;
  if (/^\$[A-Z_][A-Z\d_]*$/.test(written) || (hasPlaceholders && !takesPlaceholders)) {
    yield refused('would be sent as it is written; put the whole value in a variable, and write env:NAME');
    return;
  }
  if (kind === 'header' && /^(Bearer|Basic|Token) env:/.test(written)) {
    yield refused(
      `would be sent as it is written; ${takesPlaceholders ? 'write the variable as ${NAME}' : 'put the whole value in a variable, and write env:NAME'}`,
    );
    return;
  }
  const value = fillPlaceholders(written, () => '1');
  if (kind === 'address') {
    // A variable may hold any part of it.
    if (hasPlaceholders && !/\s/.test(value)) return;
    if (!/^https?:\/\/[^\s/]\S*$/i.test(value) || !URL.canParse(value))
      yield refused('is no address; write one such as https://example.org:8443/v1, with no spaces');
  } else if (
    UNSENDABLE.test(value) ||
    (kind === 'key' && /[\s\x80-\xff]/.test(value) && keyOf(connection) !== 'encrypt_key')
  )
    yield refused(
      /^Bearer /i.test(value) && kind === 'key'
        ? 'must be the key alone; delete "Bearer"'
        : 'holds a space, a line break or a character that HTTP cannot send; copy it again',
    );
}

function* checkProvider(name: string, provider: Provider, path: Path): Iterable<Remark> {
  const title = `provider ${quote(name)}`;
  if (name.includes('/'))
    yield fault(path, `the name of ${title} cannot hold "/", which ends it in provider/model`);
  const endpoint = ENDPOINT.exec(provider.base_url?.split('?')[0] ?? '')?.[1];
  if (endpoint)
    yield fault(
      [...path, 'base_url'],
      `base_url of ${title} ends in /${endpoint}, which Convoke adds; delete that part`,
    );
  for (const option of Object.keys(provider.options ?? {})) {
    const remedy = OWN_OPTIONS.find(([pattern]) => pattern.test(option))?.[1];
    if (remedy)
      yield fault(
        [...path, 'options', option],
        `the option ${quote(option)} of ${title} is set by Convoke; ${remedy}`,
      );
  }
}

function hasAddress(name: string, provider: Provider): boolean {
  try {
    return Boolean(providerOf(`${name}/any`, { [name]: provider }, {}));
  } catch (error) {
    if (error instanceof Problem) return false;
    throw error;
  }
}

function* checkServer(server: McpServer, path: Path): Iterable<Remark> {
  const { name, url, command, headers, args, env = {}, cwd } = server;
  const title = `MCP server ${quote(name)}`;
  for (const connection of connectionsIn(server, path)) yield* checkValue(connection, true);
  const stray = command ? { headers } : url ? { args: args[0], env: Object.keys(env)[0], cwd } : {};
  for (const [key, value] of Object.entries(stray))
    if (value)
      yield warn(
        [...path, key],
        `${title} has a ${command ? 'command' : 'url'}, so its ${key} cannot reach it; ${command ? 'use env' : 'send a key in headers'}`,
      );
  if (command && /^[\w.-]+\s/.test(command))
    yield fault(
      [...path, 'command'],
      `the command of ${title} must be the program alone; move the rest to args`,
    );
  for (const variable of Object.keys(env))
    if (/[=\s]/.test(variable))
      yield fault(
        [...path, 'env', variable],
        `${title} has a variable whose name holds "=" or a space; write NAME: value`,
      );
}
