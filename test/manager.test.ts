import { call } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { delegate, echo, read, write } from './support/plays';
import { LEAD, Stack, teamOf } from './support/stack';

const TO_MANAGER = { team: undefined };
const managerWith = (...workers: string[]) =>
  teamOf([{ name: 'manager', role: 'manager' }, ...workers], { name: 'manager' });

test("the Manager is refused a team's member, and told its lead", async () => {
  const { api, model } = await Stack.start(teamOf([LEAD, 'coder']), {
    manager: [
      [delegate('coder'), call('message_teammate', { target_id: 'coder', content: 'Hi' }), write('a.txt')],
      echo,
    ],
  });
  const run = await api.finish('Code it', TO_MANAGER);
  expect(run.answer?.match(/coder is a member of team "team"\. Go through its lead, lead/g)).toHaveLength(2);
  expect(run.answer).toContain('you have no tool "write_file"');
  expect(model.of('coder')).toEqual([]);
});

test('a blocker and a file both travel up three levels to the requester, once', async () => {
  const stack = await Stack.start(teamOf([LEAD, 'maker', 'stuck']), {
    manager: [delegate('team'), echo],
    lead: [[delegate('maker'), delegate('stuck')], 'I say nothing of it.'],
    maker: [write('made.txt'), 'Done.'],
    stuck: [call('report_blocked', { reason: 'No access to the database.' })],
  });
  const run = await stack.api.finish('Do it', TO_MANAGER);
  expect(run.status).toBe('completed_with_failures');
  for (const agent of ['lead', 'manager']) {
    const told = stack.model.of(agent)[1]?.news;
    expect([told?.match(/made\.txt/g), told?.match(/No access to the database/g)]).toEqual([
      ['made.txt'],
      ['No access to the database'],
    ]);
  }
  // The answer is a model's words, so the reason must say it too.
  expect(run.reason?.match(/No access to the database/g)).toHaveLength(1);
  expect(run.answer?.match(/made\.txt/g)).toHaveLength(1);
  expect(run.answer?.match(/No access to the database/g)).toHaveLength(1);
  expect(await stack.events(run.id, 'run.notice')).toMatchObject([
    { text: expect.stringContaining('No access to the database.') },
  ]);
  expect(await stack.api.paths(run.id)).toEqual(['made.txt']);
});

test("what a team spends on the Manager's task is booked to that team, once", async () => {
  const stack = await Stack.start(teamOf([LEAD, 'coder']), {
    manager: [delegate('team'), 'Done.'],
    lead: [delegate('coder'), 'Done.'],
    coder: ['Done.'],
  });
  const run = await stack.api.finish('Do it', TO_MANAGER);
  const replies = await stack.events(run.id, 'model.replied');
  const inputOf = (...agents: string[]) =>
    replies.reduce((sum, { agent, usage }) => sum + (agents.includes(agent) ? usage.input_tokens : 0), 0);
  expect((await stack.api.get<{ usage: object[] }>('/v1/usage')).usage).toMatchObject([
    { team: null, runs: 1, input_tokens: inputOf('manager') },
    { team: 'team', runs: 0, input_tokens: inputOf('lead', 'coder') },
  ]);
});

test('a request to a team makes no call of the Manager', async () => {
  const { api, model } = await Stack.start(teamOf(['solo']), { solo: ['Done.'] });
  await api.finish();
  expect(model.requests.map(({ agent }) => agent)).toEqual(['solo']);
});

test('the Manager creates a worker and a team for an administrator, and uses them at once', async () => {
  const { api } = await Stack.start([], {
    manager: [
      [
        call('create_worker', { name: 'poet', goal: 'Rhyme.' }),
        call('create_team', {
          name: 'docs',
          description: 'Writes docs',
          members: [{ name: 'scribe', goal: 'Write.' }],
        }),
      ],
      [delegate('poet'), delegate('docs')],
      echo,
    ],
    poet: ['A rhyme.'],
    'docs-lead': [delegate('scribe'), echo],
    scribe: ['A page.'],
  });
  expect((await api.finish('Set them up', TO_MANAGER)).answer).toMatch(/A rhyme[^]*A page/);
  expect((await api.finish('Again', { team: 'docs' })).answer).toContain('A page.');
  expect((await api.finish('Again', { ...TO_MANAGER, agent: 'poet' })).answer).toBe('A rhyme.');
});

test('the Manager creates nothing for an operator', async () => {
  const { api } = await Stack.start([], {
    manager: [call('create_worker', { name: 'poet', goal: 'Rhyme.' }), echo],
  });
  const operator = await api.human('olga');
  expect((await operator.finish('Make a poet', TO_MANAGER)).answer).toContain(
    'you have no tool "create_worker"',
  );
  expect(await api.get('/v1/teams')).toMatchObject({ teams: [] });
});

test("shared/ is a team's own for its members and global for standalone workers, and the Manager reads both", async () => {
  const { api, model } = await Stack.start([teamOf([LEAD, 'member']), managerWith('loner')], {
    manager: [
      delegate('team'),
      delegate('loner'),
      [read('teams/team/shared/note.txt'), read('shared/note.txt')],
      echo,
    ],
    lead: [delegate('member'), 'Done.'],
    member: [write('shared/note.txt', "the team's"), 'Done.'],
    loner: [
      [read('shared/note.txt'), read('teams/team/shared/note.txt'), write('shared/note.txt', 'global')],
      'Done.',
    ],
  });
  expect((await api.finish('Do it', TO_MANAGER)).answer).toBe("Heard: 1\tthe team's\n1\tglobal");
  expect(model.of('loner')[1]?.news).not.toContain("the team's");
});
