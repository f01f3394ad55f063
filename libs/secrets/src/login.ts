import { unescape } from 'node:querystring';

/** `fetch` refuses an address that has a login, and prints it. This moves the login into its header. */
export function withoutLogin(address: string): { url: URL; headers: Record<string, string> } {
  const url = new URL(address);
  if (!url.username && !url.password) return { url, headers: {} };
  const login = Buffer.from(`${unescape(url.username)}:${unescape(url.password)}`).toString('base64');
  url.username = url.password = '';
  return { url, headers: { Authorization: `Basic ${login}` } };
}
