import { readdirSync, statSync, type Dirent, type Stats } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../attempt';

/** Whether `path` is `folder` or lies in it. Both are absolute and normal. */
export const isWithin = (path: string, folder: string): boolean =>
  path === folder || folder === '/' || path.startsWith(`${folder}/`);

/** What the user cannot read, their commands cannot either, so every such failure counts as "not there". */
export const statOf = (path: string): Stats | undefined =>
  attempt(() => statSync(path, { throwIfNoEntry: false }));

export const entriesOf = (folder: string): Dirent[] =>
  attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];

export function isProgram(path: string): boolean {
  const stats = statOf(path);
  return !!stats?.isFile() && (stats.mode & 0o111) !== 0;
}

export const findProgram = (folders: string[], name: string): string | undefined =>
  folders.map((folder) => join(folder, name)).find(isProgram);

/** The existing paths under `folder` that match any pattern, in which a name may end in `*`. */
export function matching(folder: string, patterns: readonly string[]): string[] {
  return entriesOf(folder).flatMap(({ name }) =>
    patterns.flatMap((pattern) => {
      const [first = '', ...rest] = pattern.split('/');
      if (first.endsWith('*') ? !name.startsWith(first.slice(0, -1)) : name !== first) return [];
      if (rest.some((part) => part.endsWith('*'))) return matching(join(folder, name), [rest.join('/')]);
      const path = join(folder, name, ...rest);
      return !rest.length || statOf(path) ? [path] : [];
    }),
  );
}

export const expandHome = (path: string, home: string): string => path.replace(/^~(?=\/|$)/, () => home);
