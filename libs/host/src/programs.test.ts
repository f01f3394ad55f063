import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '@convoke/testing';
import { expect, it } from '@jest/globals';
import { ensureProgram, findProgram } from './programs';
import { REDIS } from './redis';
import { findSandbox } from './sandbox';

/** Makes the program in the folder that follows `--prefix`. */
const INSTALLS = `while [ "$1" != --prefix ]; do shift; done
/bin/mkdir -p "$2/bin" && : > "$2/bin/valkey-server" && /bin/chmod +x "$2/bin/valkey-server"`;

/** A machine that has these shell scripts and no other program. */
function machineWith(scripts: Record<string, string> = {}) {
  const env = { PATH: tempFolder(), XDG_CACHE_HOME: tempFolder() };
  for (const [name, script] of Object.entries(scripts))
    writeFileSync(join(env.PATH, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const news: string[] = [];
  return { env, news, ensureRedis: () => ensureProgram(REDIS, env, (line) => news.push(line)) };
}

it('gives one line of instruction when there is no package manager', async () => {
  const { ensureRedis, news } = machineWith();
  await expect(ensureRedis()).rejects.toMatchObject({
    kind: 'unavailable',
    message:
      'Redis is not installed. Install it (`sudo apt install redis-server` or `brew install valkey`), or set REDIS_URL.',
  });
  expect(news).toEqual([]);
});

it('installs nothing when the program is on the PATH', async () => {
  const { env, ensureRedis, news } = machineWith({ 'redis-server': '', micromamba: INSTALLS });
  expect(await ensureRedis()).toBe(join(env.PATH, 'redis-server'));
  expect(news).toEqual([]);
});

it('says why a package manager failed, and goes on to the next', async () => {
  const { env, ensureRedis, news } = machineWith({
    micromamba: 'echo No network >&2; exit 1',
    conda: INSTALLS,
  });
  expect(await ensureRedis()).toBe(findProgram(REDIS, env));
  expect(news).toEqual([
    'Installing Redis with micromamba, once.',
    'micromamba could not install it: No network',
    'Installing Redis with conda, once.',
  ]);
});

it('installs once when two ask at the same time', async () => {
  const { ensureRedis, news } = machineWith({ micromamba: INSTALLS });
  const [one, other] = await Promise.all([ensureRedis(), ensureRedis()]);
  expect(one).toBe(other);
  expect(news).toHaveLength(1);
});

it('says how to get a sandbox when bubblewrap is missing or cannot isolate', async () => {
  expect(await findSandbox(machineWith().env)).toEqual({
    missing: expect.stringContaining('sudo apt install bubblewrap'),
  });
  expect(await findSandbox(machineWith({ bwrap: 'echo No namespaces >&2; exit 1' }).env)).toEqual({
    missing: expect.stringContaining('cannot isolate commands here (No namespaces)'),
  });
});
