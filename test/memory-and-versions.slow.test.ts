// The models play scripts, so these tests prove the runtime and not the answers.
import type { ConversationView, Dependent, MemoryView, SkillVersionView } from '@convoke/contracts';
import { call, latch, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { TOKEN, type Client } from './support/client';
import { Terminal } from './support/command';
import { after, echo } from './support/plays';
import { installVersion } from './support/skill-packages';
import { Stack, teamOf } from './support/stack';

const entriesAt = async (client: Client, query = '') =>
  (await client.get<{ entries: MemoryView[] }>(`/v1/teams/team/memory${query}`)).entries;

test('a corrected note is what the next run is told and recalls, and only its owner or an administrator changes it', async () => {
  const stack = await Stack.start(teamOf(['solo'], { memory: { enabled: true } }), {
    solo: ({ news }) =>
      news.startsWith('Note it')
        ? call('remember', { note: 'The depot is in Leeds.' })
        : news.startsWith('Look it up')
          ? call('recall', { query: 'depot' })
          : 'Done.',
  });
  const { api, model } = stack;
  const [ada, eve] = (await Promise.all(
    ['ada', 'eve'].map((name) => api.human(name, { role: 'operator' })),
  )) as [Client, Client];
  const ask = (task: string) => ada.finish(task, { conversation: 'mine' });
  await ask('Note it');
  await ask('Something else');
  const [{ id }] = (await ada.get<{ conversations: [ConversationView] }>('/v1/conversations')).conversations;
  const query = `?conversation_id=${id}`;
  const [note, record] = (await entriesAt(ada, query)) as [MemoryView, MemoryView];
  const path = `/v1/teams/team/memory/${note.id}${query}`;
  const correct = async (client: Client, etag: string) =>
    (await client.fetch('PATCH', path, { outcome: 'The depot is\nin York.' }, { 'If-Match': etag })).status;

  expect([(await eve.fetch('GET', path)).status, await correct(eve, note.etag)]).toEqual([403, 403]);
  expect([await correct(ada, note.etag), await correct(api, note.etag)]).toEqual([200, 412]);
  await ask('Look it up');
  const [briefed, recalled] = model.requests.slice(-2);
  expect([briefed?.news, recalled?.news]).toEqual(Array(2).fill(expect.stringContaining('is in York')));
  expect(recalled?.all).not.toContain('Leeds');
  expect((await api.get<{ entries: unknown[] }>('/v1/audit')).entries[0]).toMatchObject({
    by: 'ada',
    action: 'memory.correct',
    changes: [{ before: { outcome: 'The depot is in Leeds.' }, after: { outcome: 'The depot is in York.' } }],
  });

  await stack.apply(teamOf(['solo'], { memory: { enabled: true }, visibility: 'team' }));
  expect(await eve.get(path)).toMatchObject({ id: note.id, corrected: { by: 'ada' }, editable: false });
  expect((await eve.fetch('DELETE', path)).status).toBe(403);
  await api.send('DELETE', path);
  expect((await entriesAt(ada, query)).map((each) => each.id)).toEqual([
    record.id,
    expect.anything(),
    expect.anything(),
  ]);
});

test('the next run gets the pinned version of a skill, a live one keeps its own, and a deletion says who uses it', async () => {
  const gate = latch();
  const load = call('load_skill', { name: 'style' });
  const stack = await Stack.start([], { solo: [load, echo], slow: [after(gate.opened, load), echo] });
  const { api, model } = stack;
  for (const version of ['1.0.0', '2.0.0']) await installVersion(api, 'style', version);
  await installVersion(api, 'outer', '1.0.0', 'dependencies: [{name: style}]');
  const holding = (name: string, skill: string) => [{ name, required_skills: [skill] }];
  await stack.apply(teamOf(holding('solo', 'style')));
  await stack.apply(teamOf(holding('slow', 'outer'), { name: 'other' }));
  await stack.apply(
    teamOf(holding('solo', 'style'), { name: 'ranged', skills: [{ name: 'style', version: '^2' }] }),
  );
  const versions = (client = api) =>
    client.get<{ versions: SkillVersionView[]; etag: string }>('/v1/skills/style/versions');
  const users = async (client?: Client) =>
    (await versions(client)).versions.map(({ version, used_by }) => [
      version,
      ...used_by.map(({ team }) => team),
    ]);
  const used = async (team = 'team') =>
    /Rules of (\S+)/.exec((await api.finish('Go', { team })).answer ?? '')?.[1];
  const live = await api.start('Go', { team: 'other' });
  await until('it has begun', () => model.of('slow')[0]);

  const { etag } = await versions();
  const pin = async (version: string) =>
    (await api.fetch('PUT', '/v1/skills/style/pin', { version }, { 'If-Match': etag })).status;
  expect([await pin('9.0.0'), await pin('1.0.0'), await pin('2.0.0')]).toEqual([404, 200, 412]);
  await installVersion(api, 'style', '3.0.0');
  expect([await used(), await used('ranged')]).toEqual(['1.0.0', '2.0.0']);
  expect(await users()).toEqual([['3.0.0'], ['2.0.0', 'ranged'], ['1.0.0', 'other', 'team']]);
  const vera = await api.human('vera', { role: 'viewer', reach: { teams: ['team'] } });
  expect(await users(vera)).toEqual([['3.0.0'], ['2.0.0'], ['1.0.0', 'team']]);

  const dependents = async (query: string) =>
    (await api.get<{ dependents: Dependent[] }>(`/v1/skills/style/dependents${query}`)).dependents.map(
      ({ name, outcome }) => `${name} ${outcome}`,
    );
  expect(await dependents('?version=2.0.0')).toEqual([expect.stringMatching(/^ranged\/solo cannot run/)]);
  expect(await dependents('?version=1.0.0')).toContain('team/solo gets version 3.0.0 instead');
  await api.send('DELETE', '/v1/skills/style?version=2.0.0');
  gate.open();
  expect((await api.ended(live)).answer).toContain('Rules of 2.0.0');
  const terminal = new Terminal({}, { CONVOKE_URL: api.url, CONVOKE_TOKEN: TOKEN });
  const pinByCommand = (...version: string[]) => terminal.run(['skills', 'pin', 'style', ...version]);
  expect((await pinByCommand('1.0')).stderr).toContain('Choose from: 1.0.0, 3.0.0');
  await pinByCommand('1.0.0');
  // A script's unset variable does not take the pin away.
  expect((await pinByCommand('')).exitCode).toBe(2);
  expect(await used()).toBe('1.0.0');
  await pinByCommand();
  expect(await used()).toBe('3.0.0');
  await api.send('DELETE', '/v1/skills/style');
  expect((await api.fetch('GET', '/v1/skills/style/versions')).status).toBe(404);
});
