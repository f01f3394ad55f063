import { KEPT_SECRET, Problem, type McpServer, type Provider } from '@convoke/contracts';
import { withKeptCredentials } from '@convoke/secrets';

const plain = (address = '') => address.trim().replace(/\/+$/, '');

/** Whether an edit leaves a sealed or plain address as it is stored. */
export const isSameAddress = (edited: string | undefined, stored: string | undefined): boolean =>
  edited === KEPT_SECRET || plain(edited) === plain(stored);

const within = (field: string, values: Record<string, string> = {}) =>
  Object.entries(values).map(([name, value]) => [`${field}.${name}`, value] as const);

/** A stored credential goes only where it was given for. */
function refuseKept(fields: (readonly [field: string, value: string | undefined])[], changed: string): void {
  const detail = `The ${changed} has changed, so type this again. A stored credential is never sent anywhere new.`;
  const errors = fields.flatMap(([field, value]) => (value === KEPT_SECRET ? [{ field, detail }] : []));
  if (errors[0]) throw new Problem('invalid', `${errors[0].field}: ${detail}`, { errors });
}

/** An edited provider, with the stored credentials that it says to keep. */
export function keptProvider(edited: Provider, earlier: Provider | undefined): Provider {
  // With no address of its own, its kind can choose the vendor.
  const stays =
    isSameAddress(edited.base_url, earlier?.base_url) && (edited.base_url || edited.kind === earlier?.kind);
  if (earlier && !stays)
    refuseKept([['api_key', edited.api_key], ...within('headers', edited.headers)], 'address');
  const api_key = earlier?.api_key ?? (earlier?.api_key_env && `env:${earlier.api_key_env}`);
  return withKeptCredentials(edited, { ...earlier, api_key }) as Provider;
}

/** The same for an MCP server, whose program is as much a receiver as its address is. */
export function keptServer(edited: McpServer, earlier: McpServer | undefined): McpServer {
  const { url, command, headers, env, args, oauth } = edited;
  if (earlier && !(isSameAddress(url, earlier.url) && command === earlier.command))
    refuseKept(
      [
        ...within('headers', headers),
        ...within('env', env),
        ...args.map((arg) => ['args', arg] as const),
        ['oauth.client_secret', oauth?.client_secret],
      ],
      url ? 'address' : 'command',
    );
  return withKeptCredentials(edited, earlier) as McpServer;
}
