// The models play scripts, so these tests prove the runtime and not the answers.
import type { RunView } from '@convoke/contracts';
import { call, latch, tempRepository, until, type Asked, type Script } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { attach } from './support/client';
import { after, createTask, delegate, echo, read, shell, wait, write } from './support/plays';
import { LEAD, runner, Stack, teamOf } from './support/stack';

const edit = (path: string, old: string, fresh: string) => call('edit_file', { path, old, new: fresh });
const showDiff = call('show_diff');
const taskIn = ({ news }: Asked) => /task-\w+-\d+/.exec(news)?.[0];

async function resultsOf(stack: Stack, { id }: Pick<RunView, 'id'>, agent: string, tool: string) {
  const finished = await stack.events(id, 'tool.finished');
  return finished.filter((each) => each.agent === agent && each.tool === tool).map(({ output }) => output);
}

async function onRepository(agents: object[], script: Script, repository: object = {}) {
  const repo = await tempRepository({ 'answer.txt': 'unknown\n' });
  const stack = await Stack.start(
    teamOf(agents, { repository: { path: repo.folder, ...repository } }),
    script,
  );
  return { ...repo, stack, api: stack.api };
}

test("the repository's check holds for the final files of a lead who only delegates, and its failure goes back to the lead", async () => {
  const { api, git, stack } = await onRepository(
    [LEAD, { name: 'coder' }],
    {
      lead: [delegate('coder', 'Write 41'), 'Done.', delegate('coder', 'Write 42'), 'Done now.'],
      coder: ({ step, task }) =>
        step === 0 ? write('answer.txt', `${/\d+/.exec(task)?.[0]}\n`) : 'Written.',
    },
    { check: 'git diff --stat; grep -x 42 answer.txt || { echo "expected 42"; exit 1; }' },
  );
  const run = await api.finish();
  expect(stack.model.of('lead')[2]?.news).toMatch(
    /attempt 1 of 3[^]*1 file changed[^]*expected 42\nHave a teammate mend/,
  );
  expect([run.status, run.answer, await git('show', `${run.branch}:answer.txt`)]).toEqual([
    'completed',
    'Done now.',
    '42',
  ]);
});

test("a run whose lead's check never passes fails, with the lead's explanation and the check's output", async () => {
  const stack = await Stack.start(
    teamOf([{ ...LEAD, check: 'echo no licence; false', max_attempts: 2 }, 'coder']),
    {
      lead: ['Done.', 'The licence server is not ours to mend.'],
    },
  );
  expect(await stack.api.finish()).toMatchObject({
    status: 'failed',
    reason: expect.stringMatching(/lead says: The licence server is not ours[^]*Exit code 1\.\nno licence/),
  });
});

test("under the Manager, a lead's check holds for its team's result", async () => {
  const stack = await Stack.start(teamOf([{ ...LEAD, check: 'test -f a.txt' }, 'coder']), {
    manager: [delegate('team'), echo],
    lead: ['Done.', delegate('coder'), 'Done now.'],
    coder: [write('a.txt'), 'Written.'],
  });
  const run = await stack.api.finish('Go.', { team: undefined });
  expect([run.status, run.tasks[0]?.evidence.map(({ passed }) => passed)]).toEqual([
    'completed',
    [false, true],
  ]);
});

test('what a human says during the final check is acted on, and the files that follow are checked again', async () => {
  const stack = await Stack.start(teamOf([{ ...LEAD, check: 'test -f more.txt || sleep 1' }, 'coder']), {
    lead: ['Done.', delegate('coder'), 'Done, with more.'],
    coder: [write('more.txt'), 'Written.'],
  });
  await stack.stop('worker-runner');
  const id = await stack.api.start();
  await until('it is checked', async () => (await stack.events(id, 'check.requested')).length > 0);
  await stack.api.post(`/v1/runs/${id}/messages`, { text: 'One more thing' });
  await until('it has delegated', async () => (await stack.api.run(id)).tasks.length > 0);
  await stack.add('worker-runner');
  expect(await stack.api.ended(id)).toMatchObject({ status: 'completed', answer: 'Done, with more.' });
  expect(await resultsOf(stack, { id }, 'lead', 'check')).toEqual([
    'The call was stopped.',
    expect.stringContaining('passed'),
  ]);
});

test("a task's check, its diff and its review see accepted work and its own, and nothing that another has half done", async () => {
  const [broken, accepted] = [latch(), latch()];
  const stack = await Stack.start(teamOf([LEAD, 'early', 'ann', runner('bob'), runner('judge')]), {
    lead: [
      delegate('early'),
      [
        createTask('Rework', 'ann'),
        delegate('bob', 'Add', { check: 'ls; cat main.txt; ! grep -r BROKEN *.txt', reviewer: 'judge' }),
      ],
      () => (accepted.open(), wait),
      showDiff,
      'Done.',
    ],
    early: [write('early.txt', 'accepted\n'), 'Done.'],
    ann: [
      [
        edit('main.txt', 'one', 'BROKEN'),
        write('half.txt', 'BROKEN'),
        call('delete_file', { path: 'old.txt' }),
      ],
      async () => (broken.open(), await accepted.opened, edit('main.txt', 'BROKEN', 'ONE')),
      'Done.',
    ],
    bob: [after(broken.opened, edit('main.txt', 'three', 'THREE')), showDiff, 'Done.'],
    judge: [[showDiff, shell('cat main.txt; ls *.txt')], 'ACCEPT'],
  });
  const run = await stack.api.finish('Go.', attach({ 'main.txt': 'one\ntwo\nthree\n', 'old.txt': '' }));
  const diff =
    'diff --git a/main.txt b/main.txt\n--- a/main.txt\n+++ b/main.txt\n@@ -1,3 +1,3 @@\n one\n two\n-three\n+THREE';
  expect(await resultsOf(stack, run, 'bob', 'check')).toEqual([
    expect.stringMatching(/passed\.\nExit code 0\.\nearly\.txt\nmain\.txt\nold\.txt\none\ntwo\nTHREE$/),
  ]);
  expect(await resultsOf(stack, run, 'bob', 'show_diff')).toEqual([diff]);
  expect(await resultsOf(stack, run, 'judge', 'show_diff')).toEqual([diff]);
  expect(await resultsOf(stack, run, 'judge', 'run_command')).toEqual([
    'Exit code 0.\none\ntwo\nTHREE\nearly.txt\nmain.txt\nold.txt',
  ]);
  expect((await resultsOf(stack, run, 'lead', 'show_diff'))[0]).toMatch(
    /\+accepted[^]*half\.txt[^]*\+ONE[^]*\+THREE[^]*deleted file/,
  );
});

test('what a failed task left does not fail the next, which may also build on it', async () => {
  const stack = await Stack.start(
    teamOf([LEAD, runner('ann', { max_attempts: 1 }), runner('bob'), runner('cat')]),
    {
      lead: [
        delegate('ann', 'Begin', { check: 'false' }),
        delegate('bob', 'Apart', { check: 'test ! -e begun.txt' }),
        delegate('cat', 'Finish', { check: 'test -e begun.txt' }),
        'Done.',
      ],
      ann: [write('begun.txt'), 'Begun.'],
      bob: ['Done.'],
      cat: ['Done.'],
    },
  );
  const { tasks } = await stack.api.finish();
  expect(tasks.map(({ status }) => status)).toEqual(['failed', 'completed', 'completed']);
  expect(tasks[2]?.evidence[0]?.detail).toContain('to begun.txt, which were never accepted');
});

test('a reviewer runs the tests on the work, and can change neither its files nor its commits', async () => {
  const { api, git, stack } = await onRepository([LEAD, runner('coder'), runner('judge')], {
    lead: [delegate('coder', 'Answer', { reviewer: 'judge' }), 'Done.'],
    coder: [write('answer.txt', '42\n'), 'Written.'],
    judge: [
      shell(
        'grep 42 answer.txt && echo 0 > answer.txt && touch extra && git add . && git commit -qm Tampered',
      ),
      [shell('cat answer.txt; ls extra'), write('answer.txt', '0'), read('answer.txt')],
      'ACCEPT',
    ],
  });
  const run = await api.finish();
  expect(await resultsOf(stack, run, 'judge', 'run_command')).toEqual([
    expect.stringMatching(/^Exit code 0\.\n42\nUndone, since a review changes no files/),
    expect.stringMatching(/\n42\n.*No such file/),
  ]);
  expect([run.git?.refs.length, await git('diff', '--stat', 'main', run.branch ?? '')]).toEqual([
    1,
    expect.stringContaining('1 file changed'),
  ]);
  expect(await git('log', '--patch', run.branch ?? '')).not.toMatch(/Tampered|^\+0/m);
});

test("a worker's reason why its check cannot pass reaches the lead and the human, with the check's output", async () => {
  const stack = await Stack.start(teamOf([LEAD, runner('coder', { max_attempts: 1 })]), {
    lead: [delegate('coder', 'Mend', { check: 'seq 3000; echo "no database"; false' }), 'Done.'],
    coder: ['The test needs a database that is not here.'],
  });
  const run = await stack.api.finish();
  const both = expect.stringMatching(
    /coder says: The test needs a database that is not here\.[^]*no database/,
  );
  expect([stack.model.of('lead')[1]?.news, run.reason, run.tasks[0]?.reason]).toEqual([both, both, both]);
  expect(run.status).toBe('completed_with_failures');
});

test('a worker goes on with what it knows when its lead says so, and otherwise starts afresh', async () => {
  let first: string | undefined;
  const stack = await Stack.start(teamOf([LEAD, 'coder', 'other']), {
    lead: [
      delegate('coder', 'Study'),
      (asked) => delegate('other', 'Wrong one', { continue_from: (first = taskIn(asked)) }),
      () => delegate('coder', 'Second', { continue_from: first }),
      () => delegate('coder', 'Third', { continue_from: first }),
      delegate('coder', 'Unrelated'),
      'Done.',
    ],
    coder: ({ news }) => (news.startsWith('Study') ? read('facts.txt') : 'Done.'),
  });
  const run = await stack.api.finish('Go.', attach({ 'facts.txt': 'The port is 8123.' }));
  const [second, third, unrelated] = stack.model.of('coder').slice(2);
  expect(stack.model.of('lead')[2]?.news).toContain('must name a task of the same teammate');
  expect([second?.all, third?.all]).toEqual([
    expect.stringMatching(/8123[^]*Second/),
    expect.stringMatching(/8123[^]*Second[^]*Third/),
  ]);
  expect(unrelated?.all).not.toContain('8123');
  expect(run.status).toBe('completed');
});

test('a teammate is spawned after a delegate, whether that has ended or still runs', async () => {
  const spawn = (name: string) => call('spawn_teammate', { name, prompt: `Work for ${name}` });
  const bobWorks = latch();
  const { api } = await onRepository([LEAD, runner('ann'), runner('bob'), runner('cat')], {
    lead: [
      delegate('ann'),
      spawn('ann'),
      [delegate('cat'), spawn('bob'), wait, call('merge_all_teammate_work')],
      'Done.',
    ],
    ann: ({ step, body }) =>
      step > 0 ? 'Done.' : write(JSON.stringify(body).includes('worktree and a branch') ? 'ann-2' : 'ann-1'),
    bob: [() => (bobWorks.open(), write('bob')), 'Done.'],
    cat: [after(bobWorks.opened, write('cat')), 'Done.'],
  });
  expect(await api.finish()).toMatchObject({
    status: 'completed',
    git: { summary: expect.stringContaining('4 files changed') },
  });
});
