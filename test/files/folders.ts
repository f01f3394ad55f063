import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';

/** Each file of a folder with its mode and its content's hash, each link with its target, and each folder that is private or is called `empty`. */
export function snapshotOf(root: string, folder = ''): Map<string, string> {
  return new Map(
    readdirSync(join(root, folder))
      .sort()
      .flatMap((name): [string, string][] => {
        const path = join(folder, name);
        const real = join(root, path);
        const stats = lstatSync(real);
        if (stats.isDirectory()) {
          const isListed = name === 'empty' || (stats.mode & 0o077) === 0;
          const own: [string, string] = [`${path}/`, (stats.mode & 0o777).toString(8)];
          return [...(isListed ? [own] : []), ...snapshotOf(root, path)];
        }
        if (stats.isSymbolicLink()) return [[path, `-> ${readlinkSync(real)}`]];
        const hash = createHash('sha256').update(readFileSync(real)).digest('hex');
        return [[path, `${(stats.mode & 0o777).toString(8)} ${hash}`]];
      }),
  );
}

export const differences = (one: Map<string, string>, other: Map<string, string>): string[] =>
  [...new Set([...one.keys(), ...other.keys()])].filter((path) => one.get(path) !== other.get(path));
