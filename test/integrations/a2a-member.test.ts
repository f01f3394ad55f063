// The remote agent is another Convoke, behind the official SDK. The models play scripts.
import { actors } from '@convoke/domain/actors';
import { call, hang, latch, until, type Script } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { TOKEN } from '../support/client';
import { after, delegate, echo, write } from '../support/plays';
import { LEAD, Stack, teamOf } from '../support/stack';

async function startBoth(far: Script['far'], terms: object = {}, a2a: object = {}) {
  const remote = await Stack.start(teamOf(['far']), { far });
  const address = { url: `${remote.api.url}/v1/teams/team`, headers: { Authorization: `Bearer ${TOKEN}` } };
  const teamWith = (fields: object) => teamOf([LEAD, { name: 'partner', a2a: { ...address, ...fields } }]);
  const home = await Stack.start(teamWith(a2a), {
    lead: [delegate('partner', 'Write the report.', terms), echo],
  });
  const remoteRuns = async () => (await remote.api.get<{ runs: { status: string }[] }>('/v1/runs')).runs;
  return { remote, home, remoteRuns, teamWith };
}

test('a remote member is held to its deliverables, and is sent back in the same context', async () => {
  const { home, remote } = await startBoth(
    ({ news }) => (news.includes('not accepted') ? write('report.md', '# Report') : 'It is written.'),
    { deliverables: ['report.md'] },
  );
  const run = await home.api.finish();
  expect(run).toMatchObject({ status: 'completed', tasks: [{ attempts: 2 }] });
  expect(run.answer).toContain('It is written.');
  expect(await home.api.file(run.id, 'report.md')).toBe('# Report');
  expect(remote.model.requests[1]?.all).toContain('Write the report.');
  expect(JSON.stringify(await home.api.get('/v1/teams/team'))).not.toContain(TOKEN);
});

test("a remote member's question goes to the human", async () => {
  const { home } = await startBoth([call('ask_human', { question: 'Which colour?' }), echo]);
  const id = await home.api.start();
  const question = await home.api.pending(id);
  expect(question.arguments.question).toContain('Which colour?');
  await home.api.decide(question, 'answer', { text: 'Teal.' });
  expect((await home.api.ended(id)).answer).toContain('Teal.');
});

test('a restarted runner waits for the remote task again, and does not send it again', async () => {
  const done = latch();
  const { home, remote, remoteRuns } = await startBoth([after(done.opened, 'Done far away.')]);
  const id = await home.api.start();
  await until('it waits', async () =>
    (await home.events(id, 'tool.started')).some(({ tool }) => tool === 'a2a_wait'),
  );
  await home.restart('worker-runner');
  done.open();
  expect((await home.api.ended(id)).answer).toContain('Done far away.');
  expect([(await remoteRuns()).length, remote.model.requests.length]).toEqual([1, 1]);
});

test('a wait for a remote task holds no lease and fills no log, and a cancel reaches that task', async () => {
  const { home, remoteRuns } = await startBoth([hang]);
  const id = await home.api.start();
  const waits = async () => (await home.events(id, 'tool.started')).filter(({ tool }) => tool === 'a2a_wait');
  const { actor } = await until('it waits', async () => (await waits())[0]);
  const looks = new Set<number>();
  await until('it has given up its lease after three looks', async () => {
    const [record, turn] = await Promise.all([
      home.bus.read.get(actors(id, actor)),
      home.bus.read.turnState({ service: 'worker-runner', run: id, actor }),
    ]);
    const { next_at } = record?.calls[0]?.polling ?? {};
    return next_at && turn.state !== 'running' && looks.add(next_at).size === 3;
  });
  expect(await waits()).toHaveLength(1);
  await home.api.post(`/v1/runs/${id}/cancel`);
  await until('the remote task is cancelled', async () => (await remoteRuns())[0]?.status === 'cancelled');
  expect((await home.api.ended(id)).status).toBe('cancelled');
});

test('a remote agent that does not finish in time fails its task, with the cause', async () => {
  const { home } = await startBoth([hang], {}, { timeout: '2s' });
  const { tasks } = await home.api.finish();
  expect(tasks).toMatchObject([
    { status: 'failed', reason: expect.stringContaining('did not finish in 2s') },
  ]);
});

test('a remote member waits for its key, and then through an outage, and its task is sent once', async () => {
  const done = latch();
  const { home, remote, remoteRuns, teamWith } = await startBoth(
    [after(done.opened, 'Done far away.')],
    {},
    { headers: {} },
  );
  const id = await home.api.start();
  const waitsFor = (kind?: string) =>
    home.api.until(id, `it waits for ${kind}`, ({ waiting_on }) => waiting_on[0]?.kind === kind);
  expect((await waitsFor('key')).waiting_on).toMatchObject([
    { agent: 'partner', description: expect.stringContaining('401') },
  ]);
  await home.apply(teamWith({}));
  await until('the remote agent works', () => remote.model.requests.length > 0);
  await waitsFor(undefined);
  await remote.stop('gateway');
  await waitsFor('outage');
  await remote.add('gateway');
  await waitsFor(undefined);
  done.open();
  expect(await home.api.ended(id)).toMatchObject({ status: 'completed', tasks: [{ attempts: 1 }] });
  expect(await remoteRuns()).toHaveLength(1);
});
