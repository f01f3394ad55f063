import { isAbsolute, join } from 'node:path';
import { maskKnownCredentials } from './credentials';
import { findHomes } from './home';
import { installPrefix, redirectInstalls } from './installs';
import { showManagedToolchains } from './managers';
import { findProgram } from './paths';
import { showSearchPath } from './search-path';
import { showSystem } from './system';
import { showTeamMounts } from './team-mounts';
import { Toolchains } from './toolchains';
import { passedVariables, proxyVariables } from './variables';
import { View } from './view';

/** What a command is shown of the machine that Convoke runs on. Every path is the same inside the sandbox as outside. */
export interface Machine {
  /** The user's home. In the sandbox it is an empty, writable folder, with some of `mounts` and `files` in it. */
  home: string;
  /** Files and folders that exist, to be mounted read-only in this order. */
  mounts: string[];
  /** Links to make, which lie in no mount. */
  links: { path: string; target: string }[];
  /** Files and folders within the mounts that may hold credentials. They are shown empty. */
  masks: { path: string; isFolder: boolean }[];
  /** Settings without their credentials, and small files of our own. One that lies in a mount replaces a file there. */
  files: { path: string; text: string; mode?: number }[];
  /** PATH, and the variables that locate tools, certificates and mirrors. */
  env: Record<string, string>;
  /** The further variables of a command that shares the machine's network. */
  networkEnv: Record<string, string>;
}

export interface MachineOptions {
  /** The team's `sandbox.mounts`. */
  mounts: string[];
  /** Folders that are never visible, even within a mount. */
  hidden: string[];
}

/** Works out from the user's environment what their commands need. It runs nothing. */
export async function inspectMachine(env: NodeJS.ProcessEnv, options: MachineOptions): Promise<Machine> {
  const { home, homes } = findHomes(env);
  const view = new View(homes, options.hidden);
  if (env.HOME && isAbsolute(env.HOME) && view.realPath(env.HOME) === home) view.showLinks(env.HOME);
  const identity = showSystem(view, home);
  const toolchains = new Toolchains(view);
  const path = showSearchPath(toolchains, env.PATH, home);
  const variables = {
    LANG: 'C.UTF-8',
    ...identity,
    ...passedVariables(view, env),
    ...showManagedToolchains(view, toolchains, env, home),
    ...redirectInstalls(view, env, home),
    PATH: [...path, join(installPrefix(home), 'bin')].join(':'),
  };
  showTeamMounts(view, options.mounts, home);
  maskKnownCredentials(view);
  // Its parsers are not needed to start a process.
  const { copySettings } = await import('./settings/copy');
  copySettings(view, { env, home, locate: (name) => view.realPath(findProgram(path, name) ?? '') });
  return { home, ...view.layout(), env: variables, networkEnv: proxyVariables(env) };
}
