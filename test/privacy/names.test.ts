// The models play scripts, so these tests prove the runtime and not the answers.
import { createHash } from 'node:crypto';
import { listKind } from '@convoke/bus';
import {
  SYSTEM,
  type ConversationView,
  type Human,
  memoryEntrySchema,
  type MemoryEntry,
  type RunView,
  type UsageRow,
} from '@convoke/contracts';
import { humanNamed } from '@convoke/domain/access';
import { currentId, nextIds } from '@convoke/domain/definitions';
import { runs, snapshots } from '@convoke/domain/runs';
import { call } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { attach, type Client } from '../support/client';
import { Stack, teamOf } from '../support/stack';

const SECRET = 'zanzibar';
const sharing = { memory: { scope: 'team' }, workspace: { scope: 'shared' }, visibility: 'team' };
const runsOf = async (client: Client, query = '') =>
  (await client.get<{ runs: RunView[] }>(`/v1/runs${query}`)).runs;
const usageOf = async (client: Client) =>
  (await client.get<{ usage: UsageRow[] }>('/v1/usage')).usage.map(({ team, runs }) => [team, runs]);
const digest = (...parts: string[]) =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);

test('a new person with the name of a removed one starts empty, and one from before there were ids keeps all', async () => {
  const { api, bus, model } = await Stack.start(
    teamOf([{ name: 'solo', type: 'open' }], { memory: { scope: 'team' } }),
    { solo: () => 'Noted.' },
  );
  const told = () => model.requests.at(-1)?.all.includes(SECRET);
  const first = await api.human('ana');
  await bus.transact(SYSTEM, async (change) => {
    const { id, revoked, ...earlier } = await change.require(humanNamed('ana'));
    change.put(humanNamed('ana'), earlier);
  });
  const ask = (client: Client, task: string) =>
    client
      .fetch(
        'POST',
        '/v1/runs?wait=60',
        { team: 'team', task, conversation: 'pets', ...(task === SECRET && attach({ 'pets.txt': SECRET })) },
        { 'Idempotency-Key': 'one' },
      )
      .then((reply) => reply.json() as Promise<RunView>);
  const old = await ask(first, SECRET);
  // These are the keys, and this the entry, that were stored by name.
  expect((await bus.read.get(runs(old.id)))?.conversation_key).toBe(
    `conversation-${digest('ana', 'team', 'solo', 'pets')}`,
  );
  const memory = listKind('memory', { owner: 'manager', schema: () => memoryEntrySchema })(
    `team-${digest('team')}`,
    `team-${digest('team')}`,
  );
  const [{ asker, ...entry }] = (await bus.read.items(memory)) as [MemoryEntry];
  await bus.transact(memory.space, (change) => (change.trim(memory, 1), change.append(memory, entry)));
  await first.finish('What was it?');
  expect(told()).toBe(true);
  await first.send('PUT', '/v1/agents/solo/files/USER.md', { content: SECRET });

  // The second has an id, and so has the third.
  for (const _ of ['second', 'third']) {
    await api.send('DELETE', '/v1/humans/ana');
    const next = await api.human('ana');
    expect([await runsOf(next), await usageOf(next), await next.get('/v1/conversations')]).toMatchObject([
      [],
      [],
      { conversations: [] },
    ]);
    await expect(next.run(old.id)).rejects.toThrow('403');
    const { id } = await ask(next, 'What was it?');
    expect([told(), await next.paths(id)]).toEqual([false, []]);
    await next.finish(SECRET, { conversation: 'pets', ...attach({ 'pets.txt': SECRET }) });
  }
  expect((await api.run(old.id)).task).toBe(SECRET);
});

test('a new team or worker with the name of a deleted one has none of its conversations, memory, files, spend or grants', async () => {
  const team = teamOf(['solo'], sharing);
  const manager = (...workers: string[]) =>
    teamOf([{ name: 'manager', role: 'manager' }, ...workers], { name: 'manager' });
  const stack = await Stack.start([team, manager('scribe')], {
    solo: () => 'Noted.',
    scribe: () => 'Noted.',
    manager: [
      call('create_team', { name: 'team', description: 'Again', members: [{ name: 'solo', goal: 'Work' }] }),
      'Made.',
    ],
  });
  const { api, model, bus } = stack;
  const told = () => model.requests.at(-1)?.all.includes(SECRET);
  const ana = await api.human('ana', { reach: { teams: ['Team', 'other'], workers: ['scribe', 'solo'] } });
  const vera = await api.human('vera', { role: 'viewer' });
  const scribe = { team: undefined, agent: 'scribe', conversation: 'pets' };
  const old = await api.finish(SECRET, { conversation: 'pets', ...attach({ 'pets.txt': SECRET }) });
  await api.finish(SECRET, scribe);
  await stack.apply({ ...team, ...{ description: 'Changed, and still the same team' } });
  await api.finish('What was it?');
  expect([told(), (await ana.run(old.id)).task]).toEqual([true, SECRET]);

  await api.send('DELETE', '/v1/teams/team');
  await stack.apply(manager());
  await stack.apply(team);
  await stack.apply(manager('scribe'));
  expect((await ana.get<Human>('/v1/me')).reach).toEqual({ teams: ['other'], workers: [] });
  await expect(vera.run(old.id)).rejects.toThrow('403');
  expect([
    await runsOf(vera),
    await runsOf(api, '?team=team'),
    await usageOf(vera),
    await api.get('/v1/teams/team/memory'),
  ]).toMatchObject([[], [], [], { entries: [] }]);
  await api.finish('What was it?', scribe);
  expect(told()).toBe(false);
  const fresh = await api.finish('What was it?', { conversation: 'pets' });
  expect([told(), await api.paths(fresh.id)]).toEqual([false, []]);
  expect(await usageOf(api)).toEqual([
    [null, 2],
    ['team', 1],
    ['team (deleted)', 2],
  ]);

  // What the deleted team left is still there for an administrator to read and delete.
  const { conversations } = await api.get<{ conversations: ConversationView[] }>('/v1/conversations');
  const left = conversations.find(({ latest_run }) => latest_run === old.id);
  expect(left?.team).toBe('team (deleted)');
  await stack.quiet(old.id);
  await api.send('DELETE', `/v1/conversations/${left?.id}`);
  expect((await api.finish('And now?', { conversation: 'pets' })).status).toBe('completed');

  // Deleted before there were ids, which left none for the next team. This time the Manager makes that.
  await api.send('DELETE', '/v1/teams/team');
  await bus.transact(SYSTEM, (change) => change.delete(nextIds('team')));
  const { id } = await api.finish('Make it again', { team: undefined });
  const made = (await bus.read.get(snapshots(id)))?.teams.find(({ name }) => name === 'team');
  expect(made?.uid).toBe(await currentId(bus, 'team'));
  expect(made?.uid).toMatch(/^team-/);
});
