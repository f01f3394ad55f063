import { basename, isAbsolute, resolve } from 'node:path';
import { Problem } from '@convoke/contracts';
import { isCredentialName, searchForCredentials } from './credentials';
import { expandHome, isWithin, statOf } from './paths';
import { RESERVED, type View } from './view';

function faultOf(view: View, path: string): string | undefined {
  if (!isAbsolute(path)) return 'is a relative path. Start it with / or ~/';
  const real = view.realPath(path);
  const reserved = RESERVED.find((folder) => [resolve(path), real ?? '/'].some((at) => isWithin(at, folder)));
  if (reserved) return `is in ${reserved}, which the sandbox has its own of. Remove it from the list`;
  if (!real) return 'does not exist on this machine. Create it, or remove it from the list';
  if (real === '/' || view.homes.some((home) => isWithin(home, real))) {
    return 'would show commands the whole home folder. Name the folders that they need instead';
  }
  if (real === '/tmp') return "would cover the sandbox's own /tmp. Name a folder in it instead";
  if (isCredentialName(basename(real), !!statOf(real)?.isDirectory())) {
    return 'holds credentials, which commands are never shown. Remove it from the list';
  }
  return undefined;
}

/** Shows the folders of a team's `sandbox.mounts`. */
export function showTeamMounts(view: View, mounts: string[], home: string): void {
  for (const mount of mounts) {
    const path = expandHome(mount, home);
    const fault = faultOf(view, path);
    if (fault) throw new Problem('invalid', `sandbox.mounts: "${mount}" ${fault}.`);
    const real = view.show(path);
    if (real) searchForCredentials(view, real);
  }
}
