import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunView } from '@convoke/contracts';
import { tempRepository } from '@convoke/testing';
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

test("--out keeps empty folders and folders' modes, and leaves alone names that cannot be sent", async () => {
  const team = teamOf([runner('solo')]);
  const { api } = await Stack.start(team, {
    solo: [
      shell('mkdir -p logs/old scratch; mkdir -m 700 made; touch made/a; rm emptied/a; mv private moved'),
      shell('rmdir scratch; rm -r gone'),
      'Done.',
    ],
  });
  const files = ['emptied/a', 'private/b', 'gone/c', 'Icon\r'].map((name) => [`in/${name}`, name] as const);
  const terminal = new Terminal(
    { 'team.json': JSON.stringify(team), ...Object.fromEntries(files) },
    { CONVOKE_URL: api.url, CONVOKE_TOKEN: TOKEN },
  );
  const at = (name: string) => join(terminal.folder, 'in', name);
  writeFileSync(Buffer.concat([Buffer.from(at('caf')), Buffer.of(0xe9)]), 'Latin-1');
  for (const name of ['emptied', 'private']) chmodSync(at(name), 0o700);
  const { exitCode, stderr } = await terminal.run(
    'run --team team.json --task Work --files in --out in'.split(' '),
  );
  expect([exitCode, stderr]).toEqual([
    0,
    expect.stringMatching(/Left out "Icon\\r".*\nLeft out caf.*not UTF-8/),
  ]);
  expect(readdirSync(at('')).sort()).toEqual(['Icon\r', 'caf\uFFFD', 'emptied', 'logs', 'made', 'moved']);
  expect(readdirSync(at('logs'))).toEqual(['old']);
  for (const name of ['emptied', 'made', 'moved']) expect(statSync(at(name)).mode & 0o777).toBe(0o700);
  rmSync(Buffer.concat([Buffer.from(at('caf')), Buffer.of(0xe9)]));
});

test("--out on the repository's work tree undoes no uncommitted change, even with --force", async () => {
  const repo = await tempRepository({ mine: TEXT, both: TEXT, removed: TEXT, deleted: 'Old' });
  const team = teamOf([runner('solo')]);
  const { api } = await Stack.start(team, { solo: [shell("sed -i 's/1/run/' both; rm deleted"), 'Done.'] });
  const terminal = new Terminal(
    { 'team.json': JSON.stringify(team) },
    { CONVOKE_URL: api.url, CONVOKE_TOKEN: TOKEN },
  );
  const at = (name: string) => join(repo.folder, name);
  for (const name of ['mine', 'both']) writeFileSync(at(name), `${TEXT}user\n`);
  rmSync(at('removed'));
  chmodSync(at('deleted'), 0o664);
  const flags = ['--repo', repo.folder, '--out', repo.folder, '--force'];
  expect((await terminal.run(['run', '--team', 'team.json', '--task', 'Work', ...flags])).exitCode).toBe(0);
  expect(readdirSync(repo.folder).sort()).toEqual(['.git', 'both', 'mine']);
  expect(['mine', 'both'].map((name) => readFileSync(at(name), 'utf8'))).toEqual([
    `${TEXT}user\n`,
    'run\n2\n3\n4\n5\nuser\n',
  ]);
});
