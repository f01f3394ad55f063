import { realpathSync } from 'node:fs';
import { userInfo } from 'node:os';
import { isAbsolute } from 'node:path';
import { attempt } from '../attempt';
import { isWithin } from './paths';
import { RESERVED } from './view';

/** Service accounts are given such homes, where the sandbox cannot put an empty folder. */
const NO_HOME = /^\/(tmp|etc|usr|(usr\/)?(s?bin|lib))?$/;
const STAND_IN = '/home/sandbox';

const realHome = (path: string | undefined): string[] => {
  const real = path && isAbsolute(path) ? attempt(() => realpathSync(path)) : undefined;
  return real && !NO_HOME.test(real) && !RESERVED.some((folder) => isWithin(real, folder)) ? [real] : [];
};

/** The real path of the sandbox's home, and those of the homes to keep private: HOME may not be the account's. */
export function findHomes(env: NodeJS.ProcessEnv): { home: string; homes: string[] } {
  const account = attempt(() => userInfo())?.homedir;
  const home = realHome(env.HOME || account)[0] ?? STAND_IN;
  return { home, homes: [...new Set([home, ...realHome(account)])] };
}
