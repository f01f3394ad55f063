import { call, latch, until } from '@convoke/testing';
import { describe, expect, test } from '@jest/globals';
import { after, createTask, delegate, echo, read, shell, wait, write } from './support/plays';
import { LEAD, runner, Stack, teamOf } from './support/stack';

describe('a lead and its workers', () => {
  test('a team of one does the work itself', async () => {
    const { api } = await Stack.start(teamOf(['solo']), { solo: [write('a.txt', 'A'), 'Done.'] });
    const run = await api.finish();
    expect(run).toMatchObject({ status: 'completed', answer: 'Done.', tasks: [], scripted: false });
    expect(await api.file(run.id, 'a.txt')).toBe('A');
  });

  test('the requester gets the summary and the file of a worker who mentions nobody, whether or not the lead waits on a call', async () => {
    const { api, model } = await Stack.start(teamOf([LEAD, 'writer', 'checker']), {
      lead: [delegate('writer'), [createTask('Check', 'checker'), wait], ({ all }) => all],
      writer: [write('report.md', '# Report'), 'All is well.'],
      checker: ['Nothing to add.'],
    });
    const run = await api.finish();
    const [, first, second] = model.of('lead').map(({ news }) => news);
    expect(first).toMatch(/writer completed task-\S+:\nAll is well\.\n\nFiles changed: report\.md/);
    expect(second).toMatch(/checker completed task-\S+:\nNothing to add\./);
    expect(run.status).toBe('completed');
    for (const words of ['All is well.', 'Files changed: report.md', 'Nothing to add.'])
      expect(run.answer?.split(words)).toHaveLength(2);
    expect(await api.file(run.id, 'report.md')).toBe('# Report');
  });

  test('only_tools takes every other tool away and grants none, and delegate lists whom it can name', async () => {
    const agents = [
      { ...LEAD, only_tools: ['Delegate'] },
      { name: 'reader', only_tools: ['read_*', 'run_command'] },
    ];
    const { api, model } = await Stack.start(teamOf(agents), {
      lead: [delegate('reader'), 'Done.'],
      reader: [write('a.txt', 'A'), 'Done.'],
    });
    const run = await api.finish();
    const offered = (agent: string) => model.of(agent)[0]?.body.tools?.map((tool) => tool.function);
    expect(offered('lead')).toMatchObject([
      { name: 'delegate', parameters: { properties: { agent: { enum: ['reader'] } } } },
    ]);
    expect(offered('reader')).toMatchObject([{ name: 'read_file' }]);
    expect(run.status).toBe('completed');
    expect(await api.file(run.id, 'a.txt')).toBeUndefined();
  });

  test('each task has a folder with its spec, its result and its record', async () => {
    const { api } = await Stack.start(teamOf([LEAD, 'writer']), {
      lead: [delegate('writer', 'Count the ducks'), 'Done.'],
      writer: ['Three.'],
    });
    const {
      id,
      tasks: [task],
    } = await api.finish();
    expect(await api.file(id, `tasks/${task?.id}/spec.md`)).toContain('Count the ducks');
    expect(await api.file(id, task?.result_path ?? '')).toBe('Three.');
    expect(JSON.parse((await api.file(id, `tasks/${task?.id}/meta.json`)) ?? '')).toMatchObject({
      assigned_to: 'writer',
      status: 'completed',
      acknowledged_at: expect.stringMatching(/^\d{4}-/),
      result_path: `tasks/${task?.id}/result.md`,
    });
  });

  test('a link takes three tasks at once, and the rest queue without missing a deadline', async () => {
    const go = latch();
    const stack = await Stack.start(teamOf([LEAD, 'worker'], { deadlines: { acknowledge: '3s' } }), {
      lead: [[1, 2, 3, 4, 5].map((n) => delegate('worker', `Part ${n}`)), 'Done.'],
      worker: [after(go.opened, 'Done.')],
    });
    const id = await stack.api.start();
    await until('three are at work', () => stack.model.of('worker').length === 3);
    const began = await stack.bus.read.clock();
    await until('the deadline has passed', async () => (await stack.bus.read.clock()) > began + 4000);
    expect((await stack.api.run(id)).tasks.map(({ status }) => status)).toEqual([
      'in_progress',
      'in_progress',
      'in_progress',
      'pending',
      'pending',
    ]);
    go.open();
    expect((await stack.api.ended(id)).status).toBe('completed');
    expect(await stack.events(id, 'run.notice')).toEqual([]);
  });

  test('a lead can neither answer with tasks open nor write a file, and is shown the tasks', async () => {
    const [three, rest] = [latch(), latch()];
    const { api, model } = await Stack.start(teamOf([LEAD, 'quick', 'slow']), {
      lead: [
        [
          ...[1, 2, 3].map((n) => createTask(`Quick ${n}`, 'quick')),
          ...[1, 2, 3].map((n) => createTask(`Slow ${n}`, 'slow')),
        ],
        after(three.opened, 'All done!'),
        write('mine.txt'),
        () => (rest.open(), wait),
        'Now it is done.',
      ],
      quick: ['Done.'],
      slow: [after(rest.opened, 'Done.')],
    });
    const id = await api.start();
    await api.until(
      id,
      'three are completed',
      ({ tasks }) => tasks.filter(({ status }) => status === 'completed').length === 3,
    );
    three.open();
    expect((await api.ended(id)).answer).toBe('Now it is done.');
    const [, , afterAnswer, afterWrite] = model.of('lead');
    expect(afterAnswer?.news).toMatch(/You cannot finish yet[^]*Slow 1[^]*Slow 2[^]*Slow 3/);
    expect(afterWrite?.news).toMatch(/Refused: you have no tool "write_file"[^]*Slow 1/);
    expect(await api.paths(id)).toEqual([]);
  });

  test('a second open copy of a task is refused', async () => {
    const { api } = await Stack.start(teamOf([LEAD, 'worker']), {
      lead: [[delegate('worker', 'Count the ducks'), delegate('worker', 'count  the DUCKS')], echo],
      worker: ['Three.'],
    });
    const run = await api.finish();
    expect(run.tasks).toHaveLength(1);
    expect(run.answer).toContain('the same task is already open');
  });

  test('peers delegate only where the policy allows, and never in a cycle', async () => {
    const peer = (name: string) => ({
      name,
      delegation_policy: { allow_peer_delegation: true, max_depth: 3 },
    });
    const { api, model } = await Stack.start(teamOf([LEAD, peer('ann'), peer('bob'), 'cat']), {
      lead: [[delegate('ann'), delegate('cat')], echo],
      ann: [delegate('bob'), echo],
      bob: [delegate('ann', 'Back to you'), echo],
      cat: ['Done.'],
    });
    expect((await api.finish()).answer).toContain('that would be a cycle');
    expect(model.of('cat')[0]?.body.tools?.map((tool) => tool.function.name)).not.toContain('delegate');
  });
});

describe('the board', () => {
  test("a task starts with its dependencies' results in hand", async () => {
    const { api, model } = await Stack.start(teamOf([LEAD, 'first', 'second']), {
      lead: [
        [createTask('Find', 'first'), createTask('Use', 'second', { dependencies: ['Find'] })],
        wait,
        'Done.',
      ],
      first: [write('found.txt'), 'The number is 42.'],
      second: ['Used.'],
    });
    const { tasks } = await api.finish();
    expect(tasks[1]?.dependencies).toEqual([tasks[0]?.id]);
    expect(model.of('second')[0]?.task).toMatch(/The number is 42\.\nFiles changed: found\.txt/);
  });

  test('unknown and circular dependencies are refused', async () => {
    const { api, model } = await Stack.start(teamOf([LEAD, 'worker']), {
      lead: [
        [
          createTask('A'),
          createTask('B', undefined, { dependencies: ['A'] }),
          createTask('C', 'worker', { dependencies: ['Z'] }),
        ],
        call('update_task', { task_id: 'A', dependencies: ['B'] }),
        ['B', 'A'].map((task_id) => call('update_task', { task_id, status: 'cancelled' })),
        'Done.',
      ],
    });
    expect((await api.finish()).tasks.map(({ title }) => title)).toEqual(['A', 'B']);
    expect(model.of('lead')[1]?.news).toContain('there is no task "Z"');
    expect(model.of('lead')[2]?.news).toContain('that would be a cycle');
  });

  test('of two claims of one task, one is refused', async () => {
    const claim = ({ task, step }: { task: string; step: number }) =>
      step === 0 && task.startsWith('Own') ? call('claim_task', { task_id: 'Spare' }) : 'Done.';
    const stack = await Stack.start(teamOf([LEAD, 'ann', 'bob']), {
      lead: [[createTask('Spare'), createTask('Own A', 'ann'), createTask('Own B', 'bob')], wait, 'Done.'],
      ann: claim,
      bob: claim,
    });
    const run = await stack.api.finish();
    const claims = (await stack.events(run.id, 'tool.finished')).filter(({ tool }) => tool === 'claim_task');
    expect(claims.map(({ outcome }) => outcome).sort()).toEqual(['failed', 'ok']);
    expect(run.tasks[0]).toMatchObject({
      status: 'completed',
      assigned_to: claims.find(({ outcome }) => outcome === 'ok')?.agent,
    });
  });

  test("a stopped worker's task is blocked with a reason at the deadline, then reassigned", async () => {
    const agents = [LEAD, { name: 'away', role: 'coder', state: 'stopped' }, { name: 'here', role: 'coder' }];
    const stack = await Stack.start(teamOf(agents, { deadlines: { acknowledge: '1s' } }), {
      lead: [delegate('away'), echo],
      here: ['I did it.'],
    });
    const run = await stack.api.finish();
    const changes = (await stack.events(run.id, 'task.changed')).map(({ task }) => task);
    expect(changes.map(({ status, assigned_to }) => `${assigned_to} ${status}`)).toEqual([
      'away assigned',
      'away blocked',
      'here assigned',
      'here in_progress',
      'here completed',
    ]);
    expect(changes[1]?.reason).toBe('away did not acknowledge it within 1s: it is stopped');
    expect(run.answer).toContain('I did it.');
  });

  test('a worker that makes no progress loses its task, and its late work is dropped', async () => {
    const late = latch();
    const agents = [LEAD, { name: 'stuck', role: 'coder' }, { name: 'spare', role: 'coder' }];
    const stack = await Stack.start(teamOf(agents, { deadlines: { progress: '2s' } }), {
      lead: [delegate('stuck'), 'Done.'],
      stuck: [after(late.opened, write('late.txt'))],
      spare: [() => (late.open(), write('good.txt')), 'Done.'],
    });
    const run = await stack.api.finish();
    expect(run.tasks).toMatchObject([{ assigned_to: 'spare', status: 'completed' }]);
    expect(await stack.api.paths(run.id)).toEqual(['good.txt']);
  });

  test('the dependents of a failed task are blocked, not released', async () => {
    const { api, model } = await Stack.start(teamOf([LEAD, { name: 'first', max_attempts: 1 }, 'second']), {
      lead: [
        [
          createTask('Make', 'first', { deliverables: ['a.txt'] }),
          createTask('Use', 'second', { dependencies: ['Make'] }),
        ],
        ({ news }) => (news.includes('failed') ? 'It failed.' : wait),
        'It failed.',
      ],
      first: ['Made it.'],
    });
    const run = await api.finish();
    expect(run.status).toBe('completed_with_failures');
    expect(run.tasks.map(({ status }) => status)).toEqual(['failed', 'blocked']);
    expect(model.of('second')).toEqual([]);
  });
});

describe('done means checked', () => {
  test('a worker that makes none of its ten files is told what is missing, and then fails visibly', async () => {
    const deliverables = Array.from({ length: 10 }, (_, n) => `out/${n}.txt`);
    const { api, model } = await Stack.start(teamOf([LEAD, runner('worker')]), {
      lead: [delegate('worker', 'Make them', { deliverables, check: 'true' }), echo],
      worker: () => 'All ten are done!',
    });
    const run = await api.finish();
    expect(model.of('worker')).toHaveLength(3);
    expect(model.of('worker')[1]?.news).toContain(`missing: ${deliverables.join(', ')}`);
    expect(run).toMatchObject({
      status: 'completed_with_failures',
      tasks: [{ status: 'failed', attempts: 3 }],
    });
    expect(run.tasks[0]?.evidence.map(({ passed }) => passed)).toEqual([false, false, false]);
  });

  test('a failed check goes back with its output, and a protected test cannot be bent to pass', async () => {
    const { api, model } = await Stack.start(teamOf([LEAD, runner('worker')]), {
      lead: [delegate('worker', 'Mend it', { check: 'sh test/run.sh', protected: ['test'] }), 'Done.'],
      worker: [shell('echo "exit 0" > test/run.sh'), 'Mended.', write('value.txt', 'right'), 'Mended now.'],
    });
    const script = 'grep -q right value.txt || { echo wrong value; exit 1; }';
    const run = await api.finish('Mend it', {
      attachments: [
        { path: 'test/run.sh', content: script },
        { path: 'value.txt', content: 'no' },
      ],
    });
    expect(model.of('worker')[2]?.news).toContain('wrong value');
    expect(run.tasks[0]?.evidence).toMatchObject([
      { kind: 'check', passed: false },
      { kind: 'check', passed: true },
    ]);
    expect(await api.file(run.id, 'test/run.sh')).toBe(script);
  });

  test('a check that its assignee may not run is refused, and update_task cannot complete a task', async () => {
    const { api, model } = await Stack.start(teamOf([LEAD, 'worker']), {
      lead: [
        [
          delegate('worker', 'Work', { check: 'true' }),
          createTask('Idle'),
          call('update_task', { task_id: 'Idle', status: 'completed' }),
        ],
        call('update_task', { task_id: 'Idle', status: 'cancelled' }),
        'Done.',
      ],
    });
    await api.finish();
    expect(model.of('lead')[1]?.news).toMatch(
      /worker may not run commands[^]*a task completes only when its assignee submits/,
    );
  });

  test('a reviewer reads the submitted version with a fresh context, and can send it back', async () => {
    const changed = latch();
    const { api, model } = await Stack.start(teamOf([LEAD, 'author', 'meddler', 'critic']), {
      lead: [[delegate('author', 'Write a poem', { reviewer: 'critic' }), delegate('meddler')], 'Done.'],
      author: [
        { text: 'A private thought.', calls: [write('poem.txt', 'first')] },
        'Written.',
        read('poem.txt'),
        write('poem.txt', 'second'),
        'Revised.',
      ],
      meddler: [
        after(() => until('the review has begun', () => model.of('critic').length > 0), read('poem.txt')),
        write('poem.txt', 'meddled'),
        () => (changed.open(), 'Done.'),
      ],
      critic: [
        after(changed.opened, [read('poem.txt'), write('poem.txt')]),
        ({ news }) => (news.startsWith('1\tsecond') ? 'ACCEPT' : `REJECT ${news}`),
      ],
    });
    const run = await api.finish();
    expect(model.of('critic')[0]?.all).not.toContain('A private thought.');
    expect(model.of('author')[2]?.news).toMatch(
      /critic reviewed it: REJECT 1\tfirst\nRefused: you have no tool "write_file"/,
    );
    expect(run.tasks[0]).toMatchObject({
      status: 'completed',
      evidence: [
        { kind: 'review', passed: false },
        { kind: 'review', passed: true },
      ],
    });
  });
});

describe('talk', () => {
  test('a broadcast reaches a worker at its next step', async () => {
    const sent = latch();
    const { api, model } = await Stack.start(teamOf([LEAD, 'worker']), {
      lead: [
        createTask('Work', 'worker'),
        after(
          () => until('it works', () => model.of('worker').length > 0),
          call('broadcast_to_team', { content: 'Use metres.' }),
        ),
        () => (sent.open(), wait),
        'Done.',
      ],
      worker: [after(sent.opened, call('list_files')), 'Done.'],
    });
    await api.finish();
    expect(model.of('worker')[1]?.news).toContain('Message from teammate lead:\nUse metres.');
  });

  test('a blocked worker waits at no cost, and goes on with the help that it gets', async () => {
    const { api } = await Stack.start(teamOf([LEAD, 'worker']), {
      lead: [
        delegate('worker'),
        [call('message_teammate', { target_id: 'worker', content: 'The key is under the mat.' }), wait],
        echo,
      ],
      worker: [call('report_blocked', { reason: 'The door is locked.' }), echo],
    });
    expect(await api.finish()).toMatchObject({
      status: 'completed',
      answer: expect.stringMatching(/worker completed[^]*under the mat/),
    });
  });

  const chatter =
    (to: string) =>
    ({ step }: { step: number }) =>
      call('message_teammate', { target_id: to, content: `Thanks again, ${step}` });

  test('two agents that only answer each other are stopped, and the human is told once', async () => {
    const both = () =>
      until('both work', () => ['ann', 'bob'].every((name) => stack.model.of(name).length > 0));
    const talker = (to: string) => async (asked: { step: number; news: string }) => (
      await both(),
      asked.news.includes('nobody') || asked.news.includes('not at work') ? 'Done.' : chatter(to)(asked)
    );
    const stack: Stack = await Stack.start(teamOf([LEAD, 'ann', 'bob']), {
      lead: [[delegate('ann'), delegate('bob')], 'Done.'],
      ann: talker('bob'),
      bob: talker('ann'),
    });
    const run = await stack.api.finish();
    expect(run.reason).toContain('in a loop with no progress');
    expect(await stack.events(run.id, 'agent.messaged')).toHaveLength(8);
    const histories = ['ann', 'bob'].map((name) => stack.model.of(name).at(-1)?.all).join('\n');
    expect(histories).toContain('Warning: this exchange has changed no file or task.');
    expect(histories).toContain('Not sent: ');
    expect(
      (await stack.events(run.id, 'run.notice')).filter(({ text }) => text.includes('exchange was stopped')),
    ).toHaveLength(1);
  });

  test('a long exchange that changes files goes on', async () => {
    const done = latch();
    const stack: Stack = await Stack.start(teamOf([LEAD, 'ann', 'bob']), {
      lead: [[delegate('ann'), delegate('bob')], 'Done.'],
      ann: (asked) =>
        asked.step < 20
          ? [write('draft.txt', `Draft ${asked.step}`), chatter('bob')(asked)]
          : (done.open(), 'Done.'),
      bob: () => done.opened.then(() => 'Done.'),
    });
    const run = await stack.api.finish();
    expect(run.status).toBe('completed');
    expect(await stack.events(run.id, 'agent.messaged')).toHaveLength(20);
  });
});
