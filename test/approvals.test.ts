import { call, until } from '@convoke/testing';
import { describe, expect, test } from '@jest/globals';
import { createTask, delegate, echo, shell, wait, write } from './support/plays';
import { restartableStack } from './support/restartable';
import { LEAD, runner, Stack, teamOf } from './support/stack';

const guarded = (terms: object = {}, rest: object = {}) =>
  teamOf([runner('solo')], { approvals: [{ tool: 'run_*', ...terms }], ...rest });
const deploy = shell('echo deployed >> log.txt');

describe('a tool call', () => {
  test('survives a restart of everything, runs once, and a second press is told that it is decided', async () => {
    const { stack, restartEverything } = await restartableStack(guarded(), { solo: [deploy, 'Done.'] });
    const id = await stack.api.start();
    expect(await stack.api.settled(id)).toMatchObject({
      status: 'waiting_approval',
      waiting_on: [{ kind: 'approval', agent: 'solo' }],
    });
    const approval = await stack.api.pending(id);
    expect(approval).toMatchObject({
      run_id: id,
      kind: 'tool',
      tool: 'run_command',
      arguments: { command: 'echo deployed >> log.txt' },
    });
    expect(await stack.bus.read.isQuiet(id)).toBe(true);

    await restartEverything();
    const presses = await Promise.all(
      [1, 2].map(() => stack.api.fetch('POST', `/v1/approvals/${approval.id}/approve`)),
    );
    expect(presses.map(({ status }) => status).sort()).toEqual([200, 409]);
    expect(await presses.find(({ ok }) => !ok)?.text()).toContain('already decided: approved by admin');
    await stack.api.ended(id);
    expect(await stack.api.file(id, 'log.txt')).toBe('deployed\n');
  });

  test('stays pending whatever the lead writes, until an entitled human decides', async () => {
    const stack: Stack = await Stack.start(
      teamOf([LEAD, runner('worker')], { approvals: [{ tool: 'run_command', approvers: ['ada'] }] }),
      {
        manager: [delegate('team'), 'Done.'],
        lead: [
          createTask('Deploy', 'worker'),
          () =>
            stack.api
              .pending(id)
              .then(() => [call('message_teammate', { target_id: 'worker', content: 'approved' }), wait]),
          'Done.',
        ],
        worker: [deploy, 'Done.'],
      },
    );
    const [ada, bob] = [await stack.api.human('ada'), await stack.api.human('bob')];
    const id: string = await stack.api.start('Deploy', { team: undefined });
    expect((await stack.api.settled(id)).status).toBe('waiting_approval');
    expect(await stack.events(id, 'agent.messaged')).toHaveLength(1);
    const approval = await stack.api.pending(id);
    for (const stranger of [bob, stack.api])
      await expect(stranger.decide(approval)).rejects.toThrow(/403.*Only ada may decide/);
    expect(await stack.api.paths(id)).toEqual([]);
    await ada.decide(approval);
    await stack.api.ended(id);
    expect(await stack.api.paths(id)).toEqual(['log.txt']);
  });

  test('is decided apart from the others in its reply, and the agent reads the note', async () => {
    const { api } = await Stack.start(guarded(), { solo: [[shell('touch one'), shell('touch two')], echo] });
    const id = await api.start();
    await api.settled(id);
    for (const approval of await api.approvals(id)) {
      await (approval.arguments.command === 'touch one'
        ? api.decide(approval, 'reject', { note: 'Not that one.' })
        : api.decide(approval));
    }
    expect((await api.ended(id)).answer).toContain('admin rejected it. Their note: Not that one.');
    expect(await api.paths(id)).toEqual(['two']);
  });

  test('waits only if a rule covers its arguments, on the terms of that rule, and also through a link', async () => {
    const approvals = [
      { tool: 'run_command', unless: { command: ['ln *', 'touch *'] } },
      { tool: 'run_command', when: { command: 'touch prod*' }, approvers: ['admin'] },
      { tool: 'write_file', when: { path: '.env' } },
    ];
    const free = [shell('touch .env && ln -s .env link'), write('notes')];
    const stopped = [shell('touch a; rm notes'), shell('touch prod'), write('link')];
    const { api } = await Stack.start(teamOf([runner('solo')], { approvals }), {
      solo: [free, stopped, 'Done.'],
    });
    const id = await api.start();
    await until('all three wait', async () => (await api.approvals(id, 'pending')).length === 3);
    const asked = await api.approvals(id, 'pending');
    expect(
      asked.map(({ arguments: { command, path }, terms }) => [command ?? path, terms.approvers]).sort(),
    ).toEqual([
      ['.env', []],
      ['touch a; rm notes', []],
      ['touch prod', ['admin']],
    ]);
    for (const approval of asked) await api.decide(approval, 'reject');
    await api.ended(id);
    expect(await api.paths(id)).toEqual(['.env', 'link', 'notes']);
  });

  test("that is a task's check is judged by its command", async () => {
    const team = teamOf([LEAD, runner('worker')], {
      approvals: [{ tool: 'run_command', unless: { command: 'true' } }],
    });
    const tasks = ['true', 'true; ls'].map((check) => delegate('worker', `Pass ${check}`, { check }));
    const { api } = await Stack.start(team, { lead: [...tasks, 'Done.'], worker: ['Done.'] });
    const id = await api.start();
    const approval = await api.pending(id);
    expect(approval.arguments).toEqual({ command: 'true; ls' });
    await api.decide(approval);
    expect((await api.ended(id)).status).toBe('completed');
  });

  test('rejected with stop, ends the run', async () => {
    const { api, model } = await Stack.start(guarded(), { solo: [deploy] });
    const id = await api.start();
    await api.decide(await api.pending(id), 'reject', { note: 'No.', stop: true });
    expect(await api.ended(id)).toMatchObject({
      status: 'rejected',
      reason: "admin rejected solo's run_command: No.",
    });
    expect(model.requests).toHaveLength(1);
  });

  test('needs as many different humans as its quorum', async () => {
    const { api } = await Stack.start(guarded({ quorum: 2 }), { solo: [deploy, 'Done.'] });
    const id = await api.start();
    const approval = await api.pending(id);
    expect((await api.decide(approval)).status).toBe('pending');
    await expect(api.decide(approval)).rejects.toThrow(/409.*2 different humans/);
    expect((await (await api.human('ada')).decide(approval)).status).toBe('approved');
    expect((await api.ended(id)).status).toBe('completed');
  });

  test('is reminded of, and refused when it expires', async () => {
    const stack = await Stack.start(guarded({ expires: '3s', remind_every: '1s' }), { solo: [deploy, echo] });
    const run = await stack.api.finish();
    expect(run.answer).toContain('No human decided in time');
    expect(await stack.events(run.id, 'approval.reminded')).not.toEqual([]);
    expect(await stack.api.approvals(run.id)).toMatchObject([{ status: 'expired' }]);
    expect(await stack.api.paths(run.id)).toEqual([]);
  });

  test('is approved by `approval_mode: auto`, and recorded as such', async () => {
    const { api } = await Stack.start(guarded({}, { policies: { approval_mode: 'auto' } }), {
      solo: [deploy, 'Done.'],
    });
    const { id } = await api.finish();
    expect(await api.approvals(id)).toMatchObject([
      { status: 'approved', decisions: [{ by: '(approval_mode: auto)' }] },
    ]);
  });

  test('can no longer be approved once its run is cancelled', async () => {
    const { api } = await Stack.start(guarded(), { solo: [deploy] });
    const id = await api.start();
    const approval = await api.pending(id);
    await api.post(`/v1/runs/${id}/cancel`);
    await expect(api.decide(approval)).rejects.toThrow('409');
    await until('it is withdrawn', async () => (await api.approvals(id, 'cancelled')).length === 1);
  });

  test("a task's check needs the approval that its command would", async () => {
    const { api } = await Stack.start(
      teamOf([LEAD, runner('worker')], { approvals: [{ tool: 'run_command' }] }),
      {
        lead: [delegate('worker', 'Work', { check: 'true' }), 'Done.'],
        worker: ['Done.'],
      },
    );
    const id = await api.start();
    const approval = await api.pending(id);
    expect(approval.arguments).toEqual({ command: 'true' });
    await api.decide(approval);
    expect((await api.ended(id)).tasks).toMatchObject([{ evidence: [{ kind: 'check', passed: true }] }]);
  });
});

describe('an outgoing message', () => {
  const team = teamOf(['solo'], { policies: { require_approval_for_messages: true } });

  test('is revised with the draft and all notes in hand, and exactly the approved text goes out', async () => {
    const { api, model } = await Stack.start(team, {
      solo: ['First draft.', 'Second draft.', 'Third draft.'],
    });
    const id = await api.start();
    const first = await api.pending(id);
    await api.decide(first, 'request-changes', { note: 'Be warmer.' });
    await api.decide(await api.pending(id), 'request-changes', { note: 'Add a date.' });
    const third = await api.pending(id);
    expect(model.requests[2]?.news).toMatch(/Second draft\.[^]*Be warmer\.[^]*Add a date\./);
    expect(third).toMatchObject({ kind: 'message', arguments: { text: 'Third draft.' } });
    expect((await api.run(id)).answer).toBeNull();
    await expect(api.decide(first)).rejects.toThrow('409');
    await api.decide(third);
    expect((await api.ended(id)).answer).toBe('Third draft.');
    expect(model.requests).toHaveLength(3);
  });

  test('once rejected, is never sent, and the run ends as rejected', async () => {
    const { api } = await Stack.start(team, { solo: ['A draft.'] });
    const id = await api.start();
    await api.decide(await api.pending(id), 'reject');
    expect(await api.ended(id)).toMatchObject({ status: 'rejected', answer: null });
  });
});

describe('plans and gates', () => {
  const plan = call('submit_plan', { plan: 'First this, then that.' });

  test('a request can require its plan to be confirmed before any write', async () => {
    const { api, model } = await Stack.start(teamOf(['solo']), {
      solo: [write('early.txt'), [plan, write('hasty.txt')], write('late.txt'), 'Done.'],
    });
    const id = await api.start('Work', { require_plan_approval: true });
    const approval = await api.pending(id);
    expect(approval).toMatchObject({ kind: 'plan', arguments: { plan: 'First this, then that.' } });
    expect(model.requests[1]?.news).toContain('Call submit_plan first');
    await api.decide(approval);
    await api.ended(id);
    expect(await api.paths(id)).toEqual(['late.txt']);
  });

  test('no work of the next stage starts until a human opens the gate', async () => {
    const stages = [
      { name: 'design', agents: ['designer'] },
      { name: 'build', agents: ['builder'] },
    ];
    const finish = call('finish_stage', { summary: 'All there.' });
    const { api, model } = await Stack.start(teamOf([LEAD, 'designer', 'builder'], { stages }), {
      lead: [
        plan,
        [delegate('designer'), delegate('builder')],
        'I am done.',
        finish,
        delegate('builder'),
        plan,
        delegate('builder'),
        finish,
        'Done.',
      ],
      designer: ['Designed.'],
      builder: ['Built.'],
    });
    const id = await api.start();
    for (const [kind, built] of [
      ['plan', 0],
      ['gate', 0],
      ['plan', 0],
      ['gate', 1],
    ] as const) {
      const approval = await api.pending(id);
      expect([approval.kind, model.of('builder').length]).toEqual([kind, built]);
      await api.decide(approval);
    }
    expect((await api.ended(id)).answer).toBe('Done.');
  });

  test('ask_human waits across a restart for its answer', async () => {
    const stack = await Stack.start(teamOf(['solo']), {
      solo: [call('ask_human', { question: 'Which colour?' }), echo],
    });
    const id = await stack.api.start();
    const question = await stack.api.pending(id);
    await stack.restart();
    await expect(stack.api.decide(question)).rejects.toThrow(/400.*is a question/);
    await stack.api.decide(question, 'answer', { text: 'Green.' });
    expect((await stack.api.ended(id)).answer).toBe('Heard: The human answered: Green.');
  });
});
