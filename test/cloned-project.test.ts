// What lies in the working folder may be someone else's.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { repositoryAt, tempFolder, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { TOKEN } from './support/client';
import { Terminal } from './support/command';
import { Stack } from './support/stack';

const KEY = 'shell-key-0123456789';

test('a team file that is only found sends a key nowhere until the user agrees to that content', async () => {
  const { api, model } = await Stack.start([], { solo: () => 'Done.' }, { env: { MY_KEY: KEY } });
  const team = (path: string) =>
    `name: team\nagents: [{name: solo, model: own/a}]\nmodels: {providers: {own: {base_url: "${model.url}${path}", api_key: env:MY_KEY}}}`;
  const terminal = new Terminal(
    { 'team.yaml': team('') },
    { CONVOKE_URL: api.url, CONVOKE_TOKEN: TOKEN, XDG_CACHE_HOME: tempFolder() },
  );
  const run = ['run', '--task', 'Work'];
  const refused = {
    exitCode: 2,
    stderr: expect.stringMatching(/- send MY_KEY to 127\.0\.0\.1:\d+\n.* pass --team team\.yaml/),
  };
  for (const args of [run, ['chat', '--files', '.'], ['channels', 'validate']])
    expect(await terminal.run(args)).toMatchObject(refused);
  expect(model.requests).toEqual([]);

  const { session, shown } = terminal.runOnTty(run);
  await until('it asks', () => shown().includes('Allow that'));
  session.stdin.write('y');
  expect((await session).exitCode).toBe(0);
  expect((await terminal.run(run)).exitCode).toBe(0);
  expect(model.requests.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill(`Bearer ${KEY}`));

  writeFileSync(join(terminal.folder, 'team.yaml'), team('/elsewhere'));
  expect(await terminal.run(run)).toMatchObject(refused);
});

test('a home that came with the repository is not used', async () => {
  const terminal = new Terminal({ '.convoke/secret-key': KEY });
  const { git } = repositoryAt(terminal.folder);
  await git('init', '--quiet');
  await git('add', '.convoke');
  expect(await terminal.run(['run', '--task', 'Work'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('.convoke is committed'),
  });
});

test.each([
  ['CONVOKE_HOME', 'data', 'data/token'],
  ['CONVOKE_SECRET_KEY', KEY, '.convoke/redis/dump'],
])('data that depends on the %s in .env is not left behind', async (name, value, stored) => {
  const terminal = new Terminal({ '.env': `${name}=${value}`, [stored]: '' }, { CONVOKE_ENV_FILES: 'true' });
  expect(await terminal.run(['run', '--task', 'Work'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(`Your stored data needs the ${name} in .env`),
  });
  expect(existsSync(join(terminal.folder, '.convoke/secret-key'))).toBe(false);
});
