import { join } from 'node:path';
import { maskCredentials } from './credentials';
import { entriesOf, matching, statOf } from './paths';
import { readText } from './text';
import type { View } from './view';

const MAX_BUNDLE_BYTES = 8 * 1024 * 1024;
const CERTIFICATE = /-----BEGIN (TRUSTED )?CERTIFICATE-----[^-]+-----END (TRUSTED )?CERTIFICATE-----/g;

function showBundle(view: View, path: string): void {
  if (!statOf(path)?.isFile() || !view.show(path)) return;
  const text = readText(path, MAX_BUNDLE_BYTES);
  if (text === undefined) view.mask(path);
  else if (text.includes('PRIVATE KEY')) view.replace(path, `${text.match(CERTIFICATE)?.join('\n') ?? ''}\n`);
}

/** Shows a file of certificates, or a folder of them, without the private keys that are often kept with them. */
export function showCertificates(view: View, path: string): void {
  const real = view.realPath(path);
  if (!real || !statOf(real)?.isDirectory()) return showBundle(view, path);
  view.showLinks(path);
  if (view.isShown(real)) return;
  // OpenSSL finds a certificate in a folder by a name that is its hash.
  for (const { name } of entriesOf(real))
    if (/^[\da-f]{8}\.\d+$/.test(name)) showBundle(view, join(real, name));
}

const PACKAGE_FILE = /\.(whl|tar\.gz|zip)$/;

/** Shows a folder of packages that serves as a mirror. `location` may also be a URL, which needs nothing. */
export function showPackageFolder(view: View, location: string): void {
  const path = location.replace(/^file:(\/\/)?/, '');
  const real = view.realPath(path);
  if (!real) return;
  // Wheels are often kept in a project, or among the user's downloads.
  const files = entriesOf(real).filter((entry) => !entry.isDirectory());
  if (files.every(({ name }) => PACKAGE_FILE.test(name) || /^(index\.html|\..*)$/.test(name))) {
    if (!matching(real, ['.git']).length && view.show(path)) return void maskCredentials(view, real);
  }
  for (const { name } of files) if (/\.(whl|tar\.gz)$/.test(name)) view.show(join(path, name));
}

/** The certificates in these files as one bundle, with nothing else that the files hold. */
export const bundleOf = (paths: string[]): string =>
  paths.flatMap((path) => readText(path, MAX_BUNDLE_BYTES)?.match(CERTIFICATE) ?? []).join('\n') + '\n';
