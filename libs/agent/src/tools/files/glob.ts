import { posix } from 'node:path';
import picomatch from 'picomatch';

/** Commas outside braces, and spaces before a further pattern. */
const SEPARATOR = /,\s*(?![^{]*\})|\s+(?=[!*])/;

function matcherOf(glob: string, excludes: boolean): (path: string) => boolean {
  const bare = glob.replace(/^\.?\//, '').replace(/\/$/, '') || '**';
  const isAnchored = /\/./.test(glob);
  const pattern = isAnchored ? bare : `**/${bare}`;
  const patterns = glob.endsWith('/') ? [`${pattern}/**`] : excludes ? [pattern, `${pattern}/**`] : [pattern];
  const matches = picomatch(patterns, { dot: true, nonegate: true });
  return (path) => matches(path);
}

/**
 * As in ripgrep: a glob with no slash matches a name at any depth, and `!` leaves out files and whole folders. One
 * with a slash may start at the workspace or at the folder that is searched.
 */
export function globFilter(globs: string, folder: string): (path: string) => boolean {
  const all = globs.trim().split(SEPARATOR).filter(Boolean);
  const wanted = all.filter((glob) => !glob.startsWith('!')).map((glob) => matcherOf(glob, false));
  const unwanted = all.filter((glob) => glob.startsWith('!')).map((glob) => matcherOf(glob.slice(1), true));
  return (path) => {
    const inner = folder === '' ? path : path.slice(folder.length + 1) || posix.basename(path);
    const fits = (matches: (path: string) => boolean) => matches(inner) || (inner !== path && matches(path));
    return (wanted.length === 0 || wanted.some(fits)) && !unwanted.some(fits);
  };
}
