import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunView } from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import { TOKEN } from '../support/client';
import { Terminal } from '../support/command';
import { shell, write } from '../support/plays';
import { Puppet } from '../support/puppets';
import { runner, Stack, teamOf } from '../support/stack';

const TEXT = '1\n2\n3\n4\n5\n';

test("--out on the folder that was sent makes the run's changes, and undoes none of the user's, even with --force", async () => {
  const solo = new Puppet();
  const team = teamOf([runner('solo')]);
  const { api } = await Stack.start(team, { solo: solo.script });
  const names = ['mine', 'private', 'both', 'clash', 'removed', 'moved', 'deleted'];
  const terminal = new Terminal(
    {
      'team.json': JSON.stringify(team),
      'in/.env': 'KEY=mine',
      ...Object.fromEntries(names.map((name) => [`in/${name}`, `${TEXT}${name}\n`])),
    },
    { CONVOKE_URL: api.url, CONVOKE_TOKEN: TOKEN },
  );
  const at = (name: string) => join(terminal.folder, 'in', name);
  const edit = (name: string, old: string) => writeFileSync(at(name), textOf(name).replace(old, 'user'));
  const textOf = (name: string) => readFileSync(at(name), 'utf8');
  for (const name of ['private', 'moved']) chmodSync(at(name), 0o600);

  const running = terminal.run(
    'run --team team.json --task Work --files in --out in --force --json'.split(' '),
  );
  await solo.does(
    shell(
      "sed -i 's/1/run/' private both clash; mv moved arrived; rm deleted; echo KEY=run > .env; ln -s /etc out",
    ),
  );
  edit('mine', '1');
  edit('both', '5');
  edit('clash', '1');
  rmSync(at('removed'));
  await solo.say('Done.');
  const { exitCode, stderr, stdout } = await running;
  expect([exitCode, stderr]).toEqual([
    2,
    expect.stringMatching(/link outside.*: out\n.*differ: clash\. [^]*differ: \.env\. /),
  ]);

  const again = await terminal.run([
    'runs',
    'files',
    (JSON.parse(stdout) as RunView).id,
    '--out',
    'in',
    '--force',
  ]);
  expect(again.exitCode).toBe(2);
  expect(readdirSync(at('')).sort()).toEqual(['.env', 'arrived', 'both', 'clash', 'mine', 'private']);
  expect(['.env', 'mine', 'private', 'both', 'clash'].map(textOf)).toEqual([
    'KEY=mine',
    'user\n2\n3\n4\n5\nmine\n',
    'run\n2\n3\n4\n5\nprivate\n',
    'run\n2\n3\n4\nuser\nboth\n',
    'user\n2\n3\n4\n5\nclash\n',
  ]);
  expect(['private', 'arrived'].map((name) => statSync(at(name)).mode & 0o777)).toEqual([0o600, 0o600]);
});

test('--out in place also delivers what an earlier run of the conversation made', async () => {
  const team = teamOf(['solo']);
  const { api } = await Stack.start(team, {
    solo: ({ news }) => (news.startsWith('Write') ? write('made') : 'Done.'),
  });
  const terminal = new Terminal(
    { 'team.json': JSON.stringify(team), 'in/given': TEXT },
    { CONVOKE_URL: api.url, CONVOKE_TOKEN: TOKEN },
  );
  const run = (rest: string) =>
    terminal.run(`run --team team.json --conversation c --files in ${rest}`.split(' '));
  await run('--task Write');
  expect((await run('--task Look --out in')).exitCode).toBe(0);
  expect(readdirSync(join(terminal.folder, 'in')).sort()).toEqual(['given', 'made']);
});
