// The models play scripts, so this proves the runtime and not the answers.
import { PROJECT_KEY, teamSchema, type RunRequest, type RunView } from '@convoke/contracts';
import { snapshots } from '@convoke/domain/runs';
import { expect, test } from '@jest/globals';
import { attach, type Client } from './support/client';
import { echo } from './support/plays';
import { Stack, teamOf } from './support/stack';

const ASKING = { setup: 'echo installed', sandbox: { setup_network: 'ask' } };

const networksOf = async ({ bus }: Stack, run: string) =>
  (await bus.read.get(snapshots(run)))?.teams.map(({ sandbox }) => sandbox.setup_network);

test('setup gets the network only from a human, who is asked once for each command and project', async () => {
  const stack = await Stack.start(teamOf(['solo'], ASKING), { solo: echo });
  const { api, model } = stack;
  /** Whether it asked, and what its setup may do. Any question is rejected. */
  async function outcomeOf(request: Partial<RunRequest>, human: Client = api) {
    const { id, status } = await human.settled(await human.start('Work.', request));
    if (status === 'waiting_approval') await human.decide(await human.pending(id), 'reject');
    expect((await human.ended(id)).status).toBe('completed');
    return [status === 'waiting_approval', ...((await networksOf(stack, id)) ?? [])];
  }
  const inProject = (project: string, rest: object = {}) => ({
    definition: teamSchema.parse(
      teamOf([{ name: 'solo', metadata: { [PROJECT_KEY]: project } }], { ...ASKING, ...rest }),
    ),
  });

  const first = await api.start('Work.', { ...inProject('/shop'), conversation: 'one' });
  const approval = await api.pending(first);
  expect(approval.arguments).toEqual({
    command: 'echo installed',
    network: expect.stringContaining('install scripts'),
  });
  await api.start('And be brief.', { ...inProject('/shop'), conversation: 'one' });
  await expect(api.decide(approval, 'request-changes', { note: 'Use pnpm' })).rejects.toThrow('400');
  await stack.restart('manager');
  expect([(await api.settled(first)).status, model.requests.length]).toEqual(['waiting_approval', 0]);
  await api.decide(approval);
  expect((await api.ended(first)).answer).toContain('And be brief.');
  expect(await networksOf(stack, first)).toEqual([true]);

  expect(await outcomeOf(inProject('/shop'))).toEqual([false, true]);
  expect(await outcomeOf(inProject('/other'))).toEqual([true, false]);
  expect(await outcomeOf(inProject('/shop', { setup: 'echo more' }))).toEqual([true, false]);
  expect(await outcomeOf(inProject('/shop'), await api.human('ann', { role: 'admin' }))).toEqual([
    true,
    false,
  ]);
  expect(await outcomeOf(inProject('/new', { setup: undefined }))).toEqual([false, 'ask']);
  expect(await outcomeOf(inProject('/new', { policies: { approval_mode: 'auto' } }))).toEqual([false, true]);
  expect(await outcomeOf(inProject('/new'))).toEqual([true, false]);

  const bare = await api.start();
  await api.decide(await api.pending(bare));
  await api.ended(bare);
  expect(await outcomeOf({})).toEqual([false, true]);
  expect(await outcomeOf(attach({ 'package.json': '{}' }))).toEqual([true, false]);

  const stopped = await api.start('Work.', inProject('/other'));
  await api.decide(await api.pending(stopped), 'reject', { stop: true });
  expect(await api.ended(stopped)).toMatchObject({ status: 'rejected', usage: { input_tokens: 0 } });
});

test("under the Manager each team's setup is decided by itself, and a replay asks nobody", async () => {
  const teams = ['a', 'b'].map((name) => teamOf([`${name}-solo`], { ...ASKING, name }));
  const stack = await Stack.start(teams, { manager: ['Hello.'] });
  const { api } = stack;
  const id = await api.start('Greet.', { team: 'manager' });
  await api.decide(await api.pending(id));
  await api.decide(await api.pending(id), 'reject');
  expect((await api.ended(id)).answer).toBe('Hello.');
  expect(await networksOf(stack, id)).toEqual([false, true, false]);
  expect(await stack.events(id, 'run.notice')).toMatchObject([{ text: expect.stringContaining('"b"') }]);

  for (const definition of [teams[0], { ...teams[0], setup: 'echo more' }]) {
    const recording = await api.get<object>(`/v1/runs/${id}/recording`);
    const replay = await api.post<RunView>('/v1/replays', { recording, definition });
    expect((await api.ended(replay.id)).answer).toBe('Hello.');
    expect(await api.approvals(replay.id)).toEqual([]);
    expect(await networksOf(stack, replay.id)).toEqual([false, definition === teams[0], false]);
  }
});
