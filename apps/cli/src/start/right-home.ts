import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { Problem } from '@convoke/contracts';
import { Home } from '../home';
import { HOME_NAME } from '../home-paths';
import { commandVariables, shownPath } from './env-files';

/** A home holds teams, which start programs and say where keys go. */
function refuseCommittedHome(): void {
  if (process.env.CONVOKE_HOME || !existsSync(HOME_NAME)) return;
  const listing = ['-c', 'core.fsmonitor=false', 'ls-files', '--error-unmatch', HOME_NAME];
  if (spawnSync('git', listing, { stdio: 'ignore' }).status === 0)
    throw new Problem(
      'invalid',
      `${HOME_NAME} is committed to this repository, so it may hold someone else's teams. Export CONVOKE_HOME with another folder, or with this one if it is yours.`,
    );
}

/** A `.env` file sets none of these. Where data depends on one, going on without it would lose sight of that data. */
function refuseLostSettings(): void {
  const home = new Home();
  const hasOwnRedis = Boolean(process.env.REDIS_URL);
  const dependsOn: Record<string, (value: string) => boolean> = {
    CONVOKE_HOME: (path) =>
      ['token', 'secret-key', 'redis-password'].some((name) => existsSync(new Home(path).at(name))) &&
      home.identity(path) !== home.identity(),
    // A home that has a key of its own has not been using this one.
    CONVOKE_SECRET_KEY: () =>
      !existsSync(home.at('secret-key')) && (hasOwnRedis || existsSync(home.at('redis'))),
    CONVOKE_REDIS_PREFIX: () => hasOwnRedis,
  };
  const variables = commandVariables();
  for (const [name, isNeeded] of Object.entries(dependsOn)) {
    const { value = '', file } = variables.find(name) ?? {};
    if (file && isNeeded(value))
      throw new Problem(
        'invalid',
        `Your stored data needs the ${name} in ${shownPath(file)}, and Convoke takes no settings from that file. Export ${name}, or remove it there to go on without that data.`,
      );
  }
}

/** Stops a command that would work on other data than the user means. */
export function refuseWrongHome(): void {
  // The command that started this server has looked already.
  if (process.connected) return;
  refuseCommittedHome();
  if (!process.env.CONVOKE_URL) refuseLostSettings();
}
