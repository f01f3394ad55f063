import type { RunView, Team } from '@convoke/contracts';
import { teamDefinition } from '@convoke/domain/definitions';
import { call, tempRepository } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { attach } from '../support/client';
import { storeAsEarlierRelease } from '../support/earlier-release';
import { delegate, read, shell, write } from '../support/plays';
import { Puppet } from '../support/puppets';
import { LEAD, runner, Stack, teamOf } from '../support/stack';

const numbered = (count: number, name: (n: number) => string) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [name(n), `${n}`]));
const noticesOf = async (stack: Stack, { id }: Pick<RunView, 'id'>) =>
  (await stack.events(id, 'run.notice')).map(({ text }) => text).join('\n');

test('by default, a large file and hundreds of small ones are saved, also for a team that an earlier release stored', async () => {
  const stack = await Stack.start(teamOf([runner('solo')]), {
    solo: [
      shell('head -c 15000000 /dev/zero > big.bin; for n in {1..300}; do echo $n > $n.txt; done'),
      'Done.',
    ],
  });
  const { api, bus } = stack;
  const workspace = { scope: 'isolated', max_file_mb: 10, max_files: 100 } as Team['workspace'];
  await storeAsEarlierRelease(bus, { ...((await teamDefinition(bus, 'team')) as Team), workspace });
  const run = await api.finish();
  expect([run.status, (await api.paths(run.id)).length]).toEqual(['completed', 301]);
  expect(await api.file(run.id, 'big.bin')).toHaveLength(15_000_000);

  await stack.restart('manager');
  await stack.apply({
    ...teamOf(['solo'], { workspace: { max_file_mb: 10, max_files: 100 } }),
    name: 'chosen',
  });
  await stack.restart('manager');
  expect((await teamDefinition(bus, 'team'))?.workspace).toMatchObject({
    max_file_mb: 8192,
    max_files: 100_000,
  });
  expect((await teamDefinition(bus, 'chosen'))?.workspace).toMatchObject({ max_files: 100 });
});

test('a step past a limit or a right is undone whole, and a move passes no limit', async () => {
  const solo = new Puppet();
  const workspace = { max_files: 5, max_file_mb: 0.01, max_step_mb: 0.02 };
  const stack = await Stack.start(teamOf([LEAD, runner('solo')], { workspace }), {
    lead: [delegate('solo', 'Work', { protected: ['locked'] }), 'Done.'],
    solo: solo.script,
  });
  const given = { ...numbered(20, (n) => `docs/${n}`), 'docs/large': 'x'.repeat(30_000), keep: 'Kept' };
  const id = await stack.api.start('Work', attach(given));
  const list = shell('ls -R; cat keep');
  const before = await solo.does(list);
  for (const [command, why] of [
    ['head -c 20000 /dev/zero > big', 'workspace.max_file_mb'],
    ['for n in 1 2 3; do head -c 9000 /dev/urandom > part$n; done', 'workspace.max_step_mb'],
    ['for n in {1..6}; do echo new $n > made$n; done', 'workspace.max_files'],
    ['mkdir locked; mv manual/1 locked', 'your task protects that path'],
    ["mv manual/1 $'new\\nline'", 'control character'],
    ["mv manual/1 $'latin-\\xe9'", 'not UTF-8'],
  ]) {
    const told = await solo.does(shell(`mv docs manual; echo Changed > keep; ${command}`));
    expect(told).toContain(why);
    expect(told).toContain("None of the step's changes are kept");
    expect((await solo.does(list)).slice(0, before.length)).toBe(before);
    // Else the agent would be stopped for making no progress.
    await solo.does([write('docs/0', `${why}`)]);
  }
  expect(await solo.does(write('big', 'x'.repeat(20_000)))).toContain('workspace.max_file_mb');
  expect(await solo.does(shell('mv docs manual; touch a b c d e'))).toBe('Exit code 0.');
  expect(await solo.does(write('sixth'))).toContain('agents may make 5 files');
  await solo.say('Done.');
  const run = await stack.api.ended(id);
  expect((await stack.api.paths(id)).filter((path) => path.startsWith('manual/'))).toHaveLength(21);
  expect(await noticesOf(stack, run)).toMatch(/A step of solo was undone\. Not saved: big /);
  expect([run.status, run.reason]).toEqual([
    'completed_with_failures',
    expect.stringMatching(/^A step was undone, since these could not be saved: big \(.*sixth/),
  ]);
});

test('a run completes if what was refused is made anew, and a replay keeps refusals and modes', async () => {
  const { api } = await Stack.start(teamOf([runner('solo')], { workspace: { max_file_mb: 0.01 } }), {
    solo: ({ step, task }) =>
      [
        shell('head -c 20000 /dev/zero > big'),
        shell(`(umask 077; echo Small > ${task.includes('Mend') ? 'big' : 'other'})`),
      ][step] ?? 'Done.',
  });
  expect((await api.finish('Mend')).status).toBe('completed');
  const { id, reason } = await api.finish('Leave');
  const recording = await api.get(`/v1/runs/${id}/recording`);
  const replay = await api.ended((await api.post<RunView>('/v1/replays', { recording })).id);
  expect([replay.status, replay.reason]).toEqual(['completed_with_failures', reason]);
  expect(await api.get(`/v1/runs/${replay.id}/files`)).toMatchObject({
    files: [{ path: 'other', mode: 0o600 }],
  });
});

test("notes in tasks' folders use up no limit, however long a conversation is", async () => {
  const { api } = await Stack.start(teamOf([LEAD, 'writer'], { workspace: { max_files: 1 } }), {
    lead: ({ news }) =>
      /Turn \d/.test(news)
        ? delegate('writer', /Turn \d/.exec(news.slice(news.lastIndexOf('Turn ')))?.[0])
        : 'Done.',
    writer: ({ task, step }) =>
      step > 0
        ? 'Written.'
        : [
            write(`${/Its folder is (\S+)\./.exec(task)?.[1]}notes.md`),
            ...(task.includes('Turn 3') ? [write('result.txt')] : []),
          ],
  });
  let run: RunView | undefined;
  for (const turn of [1, 2, 3]) run = await api.finish(`Turn ${turn}`, { conversation: 'long' });
  expect(await api.paths(run?.id ?? '')).toEqual(['result.txt']);
});

test('an ignored deliverable is saved, as is a file moved to an ignored folder, and other ignored output is named', async () => {
  const stack = await Stack.start(
    teamOf([LEAD, runner('builder')], { setup: 'mkdir made; echo old > made/old' }),
    {
      lead: [delegate('builder', 'Build', { deliverables: ['dist/report.html', 'made/*.pdf'] }), 'Done.'],
      builder: [
        shell(
          'mkdir -p dist node_modules/x; echo Report > dist/report.html; touch dist/extra.js node_modules/x/a made/{a.pdf,b}',
        ),
        shell('mv notes.txt dist/; touch late.log'),
        'Done.',
      ],
    },
  );
  const run = await stack.api.finish(
    'Build',
    attach({ '.gitignore': 'dist/\n*.log\n', 'notes.txt': 'Mine' }),
  );
  expect([run.status, await stack.api.paths(run.id)]).toEqual([
    'completed',
    ['.gitignore', 'dist/notes.txt', 'dist/report.html', 'made/a.pdf'],
  ]);
  expect(
    /run's: (.*)\. To get/
      .exec(await noticesOf(stack, run))?.[1]
      ?.split(', ')
      .sort(),
  ).toEqual(['dist/extra.js', 'late.log', 'made/b']);
});

test.each([
  ['a plain workspace', false, '.git/, tool/.git/'],
  ['a repository', true, 'tool/.git/'],
])('in %s, the git repositories that a command makes are named once', async (_, inRepository, named) => {
  const repository = inRepository ? { path: (await tempRepository({ a: 'a' })).folder } : undefined;
  const solo = new Puppet();
  const stack = await Stack.start(teamOf([runner('solo')], { repository }), { solo: solo.script });
  const id = await stack.api.start();
  const told = await solo.does(shell('git init -q .; git init -q tool; touch tool/main.c'));
  expect(told).toContain(`Not saved: ${named} (`);
  expect(await solo.does(shell('touch b tool/more.c'))).toBe('Exit code 0.');
  await solo.say('Done.');
  expect((await stack.api.ended(id)).status).toBe('completed');
  expect(await stack.api.paths(id)).toContain('tool/main.c');
  expect(await noticesOf(stack, { id })).toContain(`whose commits are not saved: ${named}. To get`);
});

test('in a repository, an ignored deliverable is committed, and what a source folder ignores is not', async () => {
  const repo = await tempRepository({ '.gitignore': 'dist/\n*.o\n', 'src/a.c': 'int a;\n' });
  const { api } = await Stack.start(
    teamOf([LEAD, runner('builder')], { repository: { path: repo.folder } }),
    {
      lead: [
        delegate('builder', 'Build', { deliverables: ['dist', 'src'], check: 'test -f dist/a -a -f dist/b' }),
        'Done.',
      ],
      builder: [
        [
          shell('mkdir dist; touch dist/a src/a.o; head -c 34000000 /dev/zero > dist/big'),
          call('write_file', { path: 'dist/b', content: 'b' }),
          read('dist/a'),
        ],
        'Done.',
      ],
    },
  );
  const { id, status, branch } = await api.finish();
  expect(await (await api.fetch('GET', `/v1/runs/${id}/diff`)).text()).toContain('literal 34000000');
  expect([status, await repo.git('ls-tree', '-r', '--name-only', branch ?? '')]).toEqual([
    'completed',
    '.gitignore\ndist/a\ndist/b\ndist/big\nsrc/a.c',
  ]);
});
