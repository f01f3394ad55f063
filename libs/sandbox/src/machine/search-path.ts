import { dirname, isAbsolute, resolve } from 'node:path';
import { expandHome, findProgram } from './paths';
import type { Toolchains } from './toolchains';

const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin'];
/** WSL adds Windows's own PATH, whose programs cannot run in the sandbox. */
const WINDOWS_DRIVE = /^\/mnt\/[a-z]\//;

/** Shows the toolchains on the user's PATH, and returns the folders of the sandbox's. */
export function showSearchPath(toolchains: Toolchains, path: string | undefined, home: string): string[] {
  const wanted = [...(path ?? '').split(':'), ...SYSTEM_PATH]
    .map((folder) => expandHome(folder, home))
    .filter((folder) => isAbsolute(folder) && !WINDOWS_DRIVE.test(folder))
    .map((folder) => resolve(folder));
  const folders = [...new Set(wanted)].filter((folder) => toolchains.showPathFolder(folder));
  if (findProgram(folders, 'node')) return folders;
  const ownNode = dirname(process.execPath);
  return toolchains.showPathFolder(ownNode) ? [...folders, ownNode] : folders;
}
