import { Transfer } from './transfer';

/** Returns `address` if it is on one of a platform's `hosts` or at its `baseUrl`, and throws otherwise. */
export function ownAddress(address: string | undefined, hosts: RegExp, baseUrl: string): URL {
  const url = address && URL.canParse(address) ? new URL(address) : undefined;
  if (url && (url.origin === new URL(baseUrl).origin || (url.protocol === 'https:' && hosts.test(url.host))))
    return url;
  throw new Error('The platform does not keep this file itself.');
}

/** A redirect is not followed, since it could lead to any host. */
export async function fetchFile(
  url: URL,
  headers?: Record<string, string>,
): Promise<AsyncIterable<Uint8Array>> {
  const transfer = new Transfer();
  const response = await fetch(url, { headers, redirect: 'manual', signal: transfer.signal });
  if (response.ok) return transfer.watch(response.body);
  await response.body?.cancel();
  throw new Error(`${url.host} answered ${response.status}`);
}
