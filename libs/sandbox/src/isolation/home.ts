import { lstat, mkdir, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { foldersAbove } from '@convoke/workspace';

export const isInside = (path: string, folder: string): boolean => path.startsWith(`${folder}/`);

/**
 * Returns the place in a sandbox's home that stands for `path` in the user's, with nothing at it and real folders
 * above it. `setup` may have left links there, through which a write would land outside.
 */
export async function clearPlace(sandboxHome: string, userHome: string, path: string): Promise<string> {
  const inner = relative(userHome, path);
  for (const folder of foldersAbove(inner)) {
    const real = join(sandboxHome, folder);
    if ((await lstat(real).catch(() => undefined))?.isDirectory()) continue;
    await rm(real, { force: true });
    await mkdir(real);
  }
  const place = join(sandboxHome, inner);
  await rm(place, { force: true, recursive: true });
  return place;
}
