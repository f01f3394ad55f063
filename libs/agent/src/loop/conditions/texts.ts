import { posix } from 'node:path';
import { fits } from './wildcards';

/** For `unless`. Text such as `public/../secret` may be a path, which would lead elsewhere than it reads. */
export const isAmongTexts = (text: string, globs: string[]): boolean =>
  !/(^|\/)\.\.(\/|$)/.test(text) && globs.some((glob) => fits(glob, text));

/** For `when`. Case, spaces at the ends and the spelling of a path make no difference. */
export function couldBeAmongTexts(written: string, globs: string[]): boolean {
  const text = written.trim().toLowerCase();
  const spellings = [text, posix.normalize(text)];
  return (
    text.includes('\0') || globs.some((glob) => spellings.some((each) => fits(glob.toLowerCase(), each)))
  );
}

/** An address as a client would send it, so that `https://good.example@bad.example` is at bad.example. */
function addressOf(written: string): { origin: string; rest: string } | undefined {
  if (!URL.canParse(written)) return undefined;
  const { protocol, hostname, port, pathname, search } = new URL(written);
  const origin = `${protocol}//${hostname.replace(/\.$/, '')}${port && `:${port}`}`;
  return { origin, rest: `${pathname}${search}` };
}

/** A wildcard in the host stays in the host. A glob that names no path holds for every path. */
function fitsAddress(glob: string, { origin, rest }: { origin: string; rest: string }): boolean {
  const [, host, path] = /^([^/]*:\/\/[^/]*)(.*)$/s.exec(glob) ?? [];
  return host ? fits(host.toLowerCase(), origin) && fits(path || '*', rest) : fits(glob, origin + rest);
}

export function isAmongAddresses(written: string, globs: string[]): boolean {
  const address = addressOf(written);
  return address !== undefined && globs.some((glob) => fitsAddress(glob, address));
}

export function couldBeAmongAddresses(written: string, globs: string[]): boolean {
  const address = addressOf(written.toLowerCase());
  if (!address) return true;
  const rest = address.rest.replace(/%([0-7][\da-f])/g, (_, code: string) =>
    String.fromCharCode(parseInt(code, 16)),
  );
  const decoded = { ...address, rest: rest.toLowerCase() };
  return globs.some((glob) => [address, decoded].some((each) => fitsAddress(glob.toLowerCase(), each)));
}
