import { call, tempRepository } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { attach } from '../support/client';
import { delegate, read, shell, write } from '../support/plays';
import { Puppet } from '../support/puppets';
import { LEAD, runner, Stack, teamOf } from '../support/stack';

/** A hundred lines, of which these say who changed them. */
const textWith = (changed: Record<number, string> = {}) =>
  Array.from({ length: 100 }, (_, n) => `${changed[n + 1] ?? `line ${n + 1}`}\n`).join('');
const sed = (line: number, text: string) => `sed -i '${line}s/.*/${text}/' a.txt`;

async function twoWorkers(rest: object = {}) {
  const [ann, bob] = [new Puppet(), new Puppet()];
  const { api, model } = await Stack.start(
    teamOf([LEAD, runner('ann', { network: true }), runner('bob', { network: true })], rest),
    { lead: [[delegate('ann'), delegate('bob')], 'Done.'], ann: ann.script, bob: bob.script },
    { isolated: false },
  );
  const finish = async (id: string) => {
    for (const worker of [ann, bob]) await worker.say('Done.');
    return api.ended(id);
  };
  return { api, model, ann, bob, finish };
}

test.each(['a folder', 'a repository'])(
  "in %s, two workers' edits of one file merge, by commands and by tools",
  async (kind) => {
    const files = { 'a.txt': textWith() };
    const repo = kind === 'a repository' && (await tempRepository(files));
    const { api, ann, bob, finish } = await twoWorkers(repo ? { repository: { path: repo.folder } } : {});
    const id = await api.start('Edit', repo ? {} : attach(files));
    const endCommand = await bob.begins(sed(95, 'bob'));
    await ann.does(shell(sed(5, 'ann')));
    expect(await endCommand()).toContain("Merged with a teammate's changes: a.txt");
    // Neither has read the other's lines, and each writes the whole file as they remember it, twice.
    await ann.does(write('a.txt', textWith({ 5: 'ann', 20: 'first' })));
    await bob.does(call('edit_file', { path: 'a.txt', old: 'line 60\n', new: 'edited\n' }));
    await bob.does(write('a.txt', textWith({ 60: 'rewritten', 95: 'bob' })));
    await ann.does(write('a.txt', textWith({ 5: 'ann', 20: 'second' })));
    const run = await finish(id);
    const text = repo ? `${await repo.git('show', `${run.branch}:a.txt`)}\n` : await api.file(id, 'a.txt');
    expect([run.status, text]).toEqual([
      'completed',
      textWith({ 5: 'ann', 20: 'second', 60: 'rewritten', 95: 'bob' }),
    ]);
  },
);

test('a run completes only once each true conflict is resolved or given up', async () => {
  const { api, model, ann, bob, finish } = await twoWorkers();
  async function clashAndThen(more: (keptAt: string) => Promise<unknown>) {
    const id = await api.start('Edit', attach({ 'a.txt': textWith() }));
    const endCommand = await bob.begins(sed(5, 'bob'));
    await ann.does(shell(sed(5, 'ann')));
    await more(/kept at (\S+)\. /.exec(await endCommand())?.[1] ?? '');
    return finish(id);
  }
  const open = await clashAndThen(() => bob.does(shell(sed(50, 'elsewhere'))));
  expect([open.status, open.reason]).toEqual([
    'completed_with_failures',
    expect.stringMatching(/conflict.* a\.txt /),
  ]);
  expect(model.of('lead').at(-1)?.news).toContain("These changes conflict with a teammate's");
  const redone = await clashAndThen(() => bob.does([read('a.txt'), shell(sed(5, 'ann and bob'))]));
  const givenUp = await clashAndThen((path) => bob.does(call('delete_file', { path })));
  expect([redone.status, givenUp.status]).toEqual(['completed', 'completed']);
});

test("what a background command has changed is not overwritten by a teammate's edit", async () => {
  const { api, ann, bob, finish } = await twoWorkers();
  const id = await api.start('Edit', attach({ 'a.txt': textWith() }));
  await bob.doesInBackground(sed(95, 'bob'));
  await ann.does(shell(sed(5, 'ann')));
  await finish(id);
  expect(await api.file(id, 'a.txt')).toBe(textWith({ 5: 'ann', 95: 'bob' }));
});

test("a delete of a teammate's new file is carried out, and one of a file that they changed is asked for twice", async () => {
  const { api, ann, bob, finish } = await twoWorkers();
  const id = await api.start('Tidy', attach({ 'a.bin': '\0' }));
  await bob.heard();
  await ann.does([write('new.txt'), write('a.bin', '\0\0')]);
  const remove = (path: string) => call('delete_file', { path });
  expect(await bob.does([remove('new.txt'), remove('a.bin')])).toContain('Conflict: a.bin');
  await bob.does(remove('a.bin'));
  expect([(await finish(id)).status, await api.paths(id)]).toEqual(['completed', []]);
});

test('runs that share a workspace merge by line, and one that loses a conflict is not completed', async () => {
  const puppets = { one: new Puppet(), two: new Puppet(), three: new Puppet() };
  const { api } = await Stack.start(teamOf(['solo'], { workspace: { scope: 'shared' } }), {
    solo: (asked) =>
      Object.entries(puppets)
        .find(([name]) => asked.task.startsWith(name))?.[1]
        .script(asked) ?? 'Done.',
  });
  await api.finish('Begin', attach({ 'a.txt': textWith() }));
  const edits = [
    ['one', { 5: 'one' }],
    ['two', { 95: 'two' }],
    ['three', { 5: 'three' }],
  ] as const;
  const ids: string[] = [];
  for (const [name, lines] of edits) {
    ids.push(await api.start(name, { conversation: name }));
    await puppets[name].does(write('a.txt', textWith(lines)));
  }
  const ends: unknown[] = [];
  for (const [index, [name]] of edits.entries()) {
    await puppets[name].say('Done.');
    const { status, reason } = await api.ended(ids[index] as string);
    ends.push([status, reason]);
  }
  expect(ends).toEqual([
    ['completed', null],
    ['completed', null],
    ['completed_with_failures', expect.stringContaining('Another run changed a.txt')],
  ]);
  expect(await api.file((await api.finish('Look')).id, 'a.txt')).toBe(textWith({ 5: 'one', 95: 'two' }));
});
