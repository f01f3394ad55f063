import { call, latch, tempFolder } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { attach } from './support/client';
import { after, delegate, echo, read, shell, write } from './support/plays';
import { restartableStack } from './support/restartable';
import { LEAD, runner, Stack, teamOf } from './support/stack';

test('a deleted file stays gone after everything restarts', async () => {
  const { stack, restartEverything } = await restartableStack(teamOf([LEAD, runner('ann'), runner('bob')]), {
    lead: [delegate('ann'), call('ask_human', { question: 'Go on?' }), delegate('bob'), echo],
    ann: [[call('delete_file', { path: 'one.txt' }), shell('rm two.txt')], 'Done.'],
    bob: [[call('list_files'), shell('ls')], echo],
  });
  const id = await stack.api.start('Tidy', attach({ 'one.txt': '1', 'two.txt': '2', 'kept.txt': '3' }));
  const question = await stack.api.pending(id);
  await restartEverything();
  await stack.api.decide(question, 'answer', { text: 'Yes' });
  const { answer } = await stack.api.ended(id);
  expect(answer?.match(/kept\.txt/g)).toHaveLength(2);
  expect(answer).not.toMatch(/one\.txt|two\.txt/);
});

test("when two workers write one file, the loser's version is kept aside and it is told", async () => {
  const [looked, written] = [latch(), latch()];
  const { api, model } = await Stack.start(teamOf([LEAD, 'ann', 'bob']), {
    lead: [[delegate('ann'), delegate('bob')], 'Done.'],
    ann: [after(looked.opened, write('a.txt', "Ann's")), () => (written.open(), 'Done.')],
    bob: [
      () => (looked.open(), written.opened.then(() => [write('a.txt', "Bob's"), write('b.txt')])),
      'Done.',
    ],
  });
  const { id } = await api.finish();
  const keptAt = /Your version is kept at (\S+)\. /.exec(model.of('bob')[1]?.news ?? '')?.[1];
  expect([await api.file(id, 'a.txt'), await api.file(id, keptAt ?? '')]).toEqual(["Ann's", "Bob's"]);
  expect(await api.paths(id)).toEqual(['a.txt', 'b.txt']);
});

test.each([
  ['isolated', []],
  ['shared', ['note.txt']],
])('with scope %s, another conversation sees %j', async (scope, seen) => {
  const { api } = await Stack.start(teamOf(['solo'], { workspace: { scope } }), {
    solo: ({ news }) => (news === 'Write' ? write('note.txt') : 'Done.'),
  });
  await api.finish('Write', { conversation: 'one' });
  expect(await api.paths((await api.finish('Look', { conversation: 'one' })).id)).toEqual(['note.txt']);
  expect(await api.paths((await api.finish('Look', { conversation: 'two' })).id)).toEqual(seen);
});

test('a path outside the workspace is refused, through a link too', async () => {
  const hosts = `${tempFolder({ 'private.txt': 'private' })}/private.txt`;
  const { api } = await Stack.start(teamOf([runner('solo')]), {
    solo: [
      shell('ln -s /etc out'),
      [read('../x'), read('/etc/passwd'), read(hosts), read('out/passwd'), write('out/new')],
      echo,
    ],
  });
  expect((await api.finish()).answer?.match(/is outside the workspace/g)).toHaveLength(5);
});

test("a read-only agent writes only in its own task's folder", async () => {
  const { api } = await Stack.start(teamOf([LEAD, runner('analyst', { read_only: true })]), {
    lead: [delegate('analyst'), 'Done.'],
    analyst: [
      ({ task }) => [
        write('a.txt'),
        shell('rm log.txt'),
        write(`${/Its folder is (\S+)\./.exec(task)?.[1]}notes.md`),
      ],
      'Done.',
    ],
  });
  const { id, tasks } = await api.finish('Look', attach({ 'log.txt': 'log' }));
  expect(await api.paths(id)).toEqual(['log.txt']);
  expect(await api.file(id, `tasks/${tasks[0]?.id}/notes.md`)).toBe('text');
});
