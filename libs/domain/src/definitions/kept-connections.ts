import type { McpServer, Provider } from '@convoke/contracts';
import { withKeptCredentials } from '@convoke/secrets';

/** An edited provider, with the stored credentials that it says to keep. */
export function keptProvider(edited: Provider, earlier: Provider | undefined): Provider {
  const api_key = earlier?.api_key ?? (earlier?.api_key_env && `env:${earlier.api_key_env}`);
  return withKeptCredentials(edited, { ...earlier, api_key }) as Provider;
}

export const keptServer = (edited: McpServer, earlier: McpServer | undefined): McpServer =>
  withKeptCredentials(edited, earlier) as McpServer;
