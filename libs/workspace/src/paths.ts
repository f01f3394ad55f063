import { posix } from 'node:path';
import { Problem } from '@convoke/contracts';

export const MAX_PATH_BYTES = 1024;
const MAX_NAME_BYTES = 255;

/** Where commands see the workspace. Models repeat the absolute paths that they read in a command's output. */
export const MOUNT_POINT = '/workspace';

export function outside(path: string): Problem {
  return new Problem(
    'invalid',
    `${JSON.stringify(path)} is outside the workspace. Use a relative path inside it, as list_files shows them.`,
  );
}

/** The one spelling of a path inside a workspace. The workspace itself is ''. */
export function normalizePath(written: string): string {
  const path = posix
    .normalize(
      `${written}/`.startsWith(`${MOUNT_POINT}/`) ? `.${written.slice(MOUNT_POINT.length)}` : written,
    )
    .replace(/(.)\/$/, '$1');
  if (path.startsWith('/') || `${path}/`.startsWith('../')) throw outside(written.slice(0, 200));
  if (/[\p{Cc}\p{Cs}]/u.test(path))
    throw new Problem(
      'invalid',
      `The path ${JSON.stringify(written.slice(0, 200))} has a control character. Rename it.`,
    );
  if (
    Buffer.byteLength(path) > MAX_PATH_BYTES ||
    path.split('/').some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)
  ) {
    throw new Problem(
      'invalid',
      `The path "${path.slice(0, 60)}…" is too long: the limit is ${MAX_PATH_BYTES} bytes, and ${MAX_NAME_BYTES} for each name.`,
    );
  }
  return path === '.' ? '' : path;
}

/** `a/b/c` gives `a` and `a/b`. */
export function* foldersAbove(path: string): Iterable<string> {
  for (let slash = path.indexOf('/'); slash >= 0; slash = path.indexOf('/', slash + 1))
    yield path.slice(0, slash);
}

export const isWithin = (path: string, folder: string): boolean =>
  folder === '' || path === folder || path.startsWith(`${folder}/`);
