import { posix } from 'node:path';
import { foldersAbove, isWithin, MAX_PATH_BYTES, MOUNT_POINT } from '@convoke/workspace';
import picomatch from 'picomatch';

/** A path in the workspace is relative, and the workspace itself is ''. */
function normalized(written: string): string {
  const path = posix.normalize(written).replace(/(.)\/$/, '$1');
  if (isWithin(path, MOUNT_POINT)) return path.slice(MOUNT_POINT.length + 1);
  return path === '.' ? '' : path;
}

/** Undefined if it does not say where it leads. */
function placeOf(written: string): string | undefined {
  if (!written || written.length > MAX_PATH_BYTES || /\p{Cc}|^~|^file:/iu.test(written)) return undefined;
  const path = normalized(written);
  return isWithin(path, '..') ? undefined : path;
}

const matches = (path: string, glob: string, nocase = false) =>
  path === glob || (glob !== '' && picomatch.isMatch(path, glob, { dot: true, nonegate: true, nocase }));

/** For `unless`. As in a shell, `*` stops at a slash and `**` does not. */
export function isAmongPaths(written: string, globs: string[]): boolean {
  const path = placeOf(written);
  if (path === undefined) return false;
  return globs
    .map((glob) => normalized(glob.replace(/\/$/, '/**')))
    .some((glob) => posix.isAbsolute(glob) === posix.isAbsolute(path) && matches(path, glob));
}

/** For `when`. As in .gitignore, a glob with no slash holds at any depth, and a folder stands for all that is in it. */
export function couldTouchPaths(written: string, globs: string[]): boolean {
  const path = placeOf(written);
  if (!path) return true;
  const places = [...foldersAbove(path), path];
  const isAnywhere = (glob: string) => !/\/./.test(glob) || glob.startsWith('**/');
  const comparable = globs.filter(
    (glob) => isAnywhere(glob) || posix.isAbsolute(normalized(glob)) === posix.isAbsolute(path),
  );
  // Nothing says where an absolute path lies against a relative glob, or the other way round.
  if (comparable.length < globs.length && comparable.every(isAnywhere)) return true;
  return comparable.some((written) => {
    const glob = normalized(written);
    const isFolderAbove = isWithin(picomatch.scan(glob).base.toLowerCase(), path.toLowerCase());
    const anchored = isAnywhere(written) ? `**/${glob}` : glob;
    return glob === '' || isFolderAbove || places.some((place) => place && matches(place, anchored, true));
  });
}
