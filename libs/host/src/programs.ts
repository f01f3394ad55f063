import { accessSync, constants } from 'node:fs';
import { mkdir, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { messageOf, Problem } from '@convoke/contracts';
import { lock } from 'proper-lockfile';
import { INSTALLERS, type Packages } from './installers';

/** How long to wait for another process that is installing the same program. */
const LOCK_RETRIES = { retries: 600, factor: 1, minTimeout: 1000 };

/** A program that Convoke needs and does not ship. */
export interface Program {
  label: string;
  /** Any of these will do, the first best. */
  binaries: string[];
  packages: Packages;
  /** One line that tells a person how to get it. */
  advice: string;
}

export const cacheFolder = (env: NodeJS.ProcessEnv): string =>
  join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'), 'convoke');

function firstIn(folders: string[], binaries: string[]): string | undefined {
  return folders
    .flatMap((folder) => binaries.map((binary) => join(folder, binary)))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

const pathOf = (env: NodeJS.ProcessEnv) => (env.PATH ?? '').split(delimiter).filter(Boolean);

/** On the PATH, else in Convoke's cache. */
export const findProgram = ({ binaries }: Program, env: NodeJS.ProcessEnv): string | undefined =>
  firstIn([...pathOf(env), join(cacheFolder(env), 'bin')], binaries);

/** Finds a program, or installs it into Convoke's cache with a package manager that is present. None needs root. */
export async function ensureProgram(
  program: Program,
  env: NodeJS.ProcessEnv,
  say: (news: string) => void,
): Promise<string> {
  const found = findProgram(program, env);
  if (found) return found;
  const bin = join(cacheFolder(env), 'bin');
  await mkdir(bin, { recursive: true });
  const release = await lock(join(bin, program.label), { realpath: false, retries: LOCK_RETRIES });
  try {
    return findProgram(program, env) ?? (await install(program, env, bin, say));
  } finally {
    await release();
  }
}

async function install(
  program: Program,
  env: NodeJS.ProcessEnv,
  bin: string,
  say: (news: string) => void,
): Promise<string> {
  const folder = join(cacheFolder(env), 'programs', program.label.toLowerCase());
  for (const { command, source, install: run } of INSTALLERS) {
    const manager = firstIn(pathOf(env), [command]);
    const name = program.packages[source];
    if (!manager || !name) continue;
    say(`Installing ${program.label} with ${command}, once.`);
    try {
      await rm(folder, { recursive: true, force: true });
      const binary = firstIn([await run({ manager, name, folder, env })], program.binaries);
      if (!binary) throw new Error(`it has no ${program.binaries.join(' or ')}`);
      // The link comes last, so a half-finished installation is never found.
      const link = join(bin, binary.slice(binary.lastIndexOf('/') + 1));
      await rm(link, { force: true });
      await symlink(binary, link);
      return link;
    } catch (error) {
      say(`${command} could not install it: ${messageOf(error).trim().split('\n').at(-1)}`);
    }
  }
  throw new Problem('unavailable', `${program.label} is not installed. ${program.advice}`);
}
