// The models play scripts, so these tests prove the runtime and not the answers.
import { call } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { createTask, delegate, echo, write } from './support/plays';
import { Stack, teamOf } from './support/stack';

const TO_MANAGER = { team: undefined };
const members = [
  { name: 'designer', goal: 'Design.', skills: ['research-kit'] },
  { name: 'builder', goal: 'Build.' },
];
const createTeam = (fields: object) =>
  call('create_team', { name: 'portal', description: 'Builds the portal', members, ...fields });
const finish = (summary: string) => call('finish_stage', { summary });
const manager = (policies: object) =>
  teamOf([{ name: 'manager', role: 'manager' }], { name: 'manager', policies });

test('a team that the Manager creates has its stages, approvals and skills at once, though that Manager asks nobody', async () => {
  const stages = [
    { name: 'design', agents: ['designer'], approval: false },
    { name: 'build', agents: ['builder'] },
    'release',
  ];
  const stack = await Stack.start(manager({ approval_mode: 'auto' }), {
    manager: [
      createTeam({
        stages,
        skills: ['github'],
        approvals: [{ tool: 'write_file', when: { path: 'live/*' } }],
      }),
      delegate('portal'),
      echo,
    ],
    'portal-lead': [
      [delegate('builder'), delegate('designer'), finish('Too soon.')],
      'I am done.',
      finish('Designed.'),
      delegate('builder'),
      call('submit_plan', { plan: 'Build it.' }),
      delegate('builder'),
      finish('Built.'),
      'Ready.',
    ],
    designer: ['A design.'],
    builder: [write('draft.txt'), write('live/site.txt'), 'Built it.'],
  });
  const { api, model } = stack;
  const id = await api.start('Set it up', TO_MANAGER);
  for (const [kind, shown, built] of [
    ['plan', { stage: 'build' }, 0],
    ['tool', { path: 'live/site.txt' }, 2],
    ['gate', { stage: 'build' }, 3],
  ] as const) {
    const approval = await api.pending(id);
    expect([approval, model.of('builder').length]).toMatchObject([{ kind, arguments: shown }, built]);
    await api.decide(approval);
  }
  expect((await api.ended(id)).answer).toContain('Ready.');
  const [, first, early, , unplanned] = model.of('portal-lead').map(({ news }) => news);
  expect(first).toContain('builder does not work in stage "design"');
  expect(first).toContain('still handing out tasks');
  expect(early).toContain('in the middle of stage "design"');
  expect(unplanned).toContain('must confirm your plan for stage "build"');
  const skillsOf = (agent: string) =>
    ['github', 'research-kit'].filter((name) => model.of(agent)[0]?.all.includes(name));
  expect([skillsOf('designer'), skillsOf('builder')]).toEqual([['github', 'research-kit'], ['github']]);
  expect(await stack.events(id, 'agent.said')).toMatchObject([{ agent: 'portal-lead', text: 'Designed.' }]);
  expect(await stack.events(id, 'run.notice')).toMatchObject([
    { text: expect.stringContaining('not begun: release') },
  ]);
  expect(await api.get('/v1/teams/portal')).toMatchObject({
    definition: { stages: [stages[0], stages[1], { name: 'release' }], approvals: [{ tool: 'write_file' }] },
  });
});

test('create_team refuses by name what would not hold, and a stage that needs no approval asks for one if its work was stopped', async () => {
  const faults: [object, string][] = [
    [{ approvals: ['production release'] }, '"production release" matches no tool'],
    [{ approvals: [{ tool: 'bank__pay' }] }, 'names no MCP server'],
    [{ approvals: [{ tool: '*', approvers: ['admin'] }] }, "the Manager's policies say who approves"],
    [{ approvals: [{ tool: 'write_file', when: { file: '*' } }] }, 'file'],
    [{ approvals: [{ tool: 'write_file', quorum: 2 }] }, 'a quorum of 2 cannot be met'],
    [{ stages: [{ name: 'test', agents: ['tester'] }] }, '"tester", which is not in the team'],
    [{ skills: ['no-such-skill'] }, 'no-such-skill'],
    [{ skills: [{ name: 'github', source: { type: 'git' } }] }, 'source cannot be set here'],
    [{ budget: { max_tokens: 1e9 } }, 'budget cannot be set here'],
    [{ policies: { approval_mode: 'auto' } }, 'approval_mode cannot be set here'],
  ];
  const stages = ['one', 'two'].map((name) => ({ name, approval: false }));
  const led = { name: 'led', members: [...members, { name: 'tess', role: 'Team Leader', goal: 'Lead.' }] };
  const { api, model } = await Stack.start(manager({ approvers: ['admin'] }), {
    manager: [
      [...faults.map(([fields]) => createTeam(fields)), createTeam({ stages }), createTeam(led)],
      'Made.',
    ],
    'portal-lead': [
      [createTask('A'), createTask('B')],
      call('update_task', { task_id: 'A', status: 'in_progress' }),
      call('update_task', { task_ids: ['A', 'Nothing', 'B'], status: 'blocked' }),
      finish('All is well.'),
      finish('Nothing more.'),
      'Done.',
    ],
  });
  await api.finish('Set it up', TO_MANAGER);
  const results = model.of('manager')[1]?.body.messages.filter(({ role }) => role === 'tool') ?? [];
  for (const [, words] of faults)
    expect(results.map(({ content }) => content)).toContainEqual(expect.stringContaining(words));
  expect(JSON.stringify(results).match(/Created portal/g)).toHaveLength(1);
  expect(await api.get('/v1/teams/led')).toMatchObject({ lead: 'tess', agents: { length: 3 } });

  const id = await api.start('Go', { team: 'portal' });
  const gate = await api.pending(id);
  expect(gate.arguments).toMatchObject({ stage: 'one', unfinished: expect.stringMatching(/"A".*\n.*"B"/) });
  const [, , unstarted, several] = model.of('portal-lead').map(({ news }) => news);
  expect(unstarted).toContain('starts by itself');
  expect(several).toMatch(/"A".*blocked.*\nNothing was not changed[^]*"B".*blocked/);
  await api.decide(gate);
  expect((await api.ended(id)).answer).toContain('Done.');
});
