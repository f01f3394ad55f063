import type { Run, RunView } from '@convoke/contracts';
import { deletions, teamKey } from '@convoke/domain/conversations';
import { runs } from '@convoke/domain/runs';
import { until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { echo, read, write } from './support/plays';
import { Stack, teamOf } from './support/stack';

const solo = () => Stack.start(teamOf(['solo']), { solo: () => 'Done.' });

test('requests with one Idempotency-Key are one run, and another request under that key is refused', async () => {
  const { api, model } = await solo();
  const post = (task: string) =>
    api.fetch('POST', '/v1/runs', { team: 'team', task }, { 'Idempotency-Key': 'key' });
  const replies = await Promise.all([1, 2, 3].map(() => post('Work')));
  const ids = await Promise.all(replies.map(async (reply) => ((await reply.json()) as RunView).id));
  expect(replies.map(({ status }) => status)).toEqual([201, 201, 201]);
  expect(new Set(ids).size).toBe(1);
  await api.ended(ids[0] as string);
  expect(((await (await post('Work')).json()) as RunView).id).toBe(ids[0]);
  expect((await post('Other work')).status).toBe(409);
  expect(model.requests).toHaveLength(1);
});

test('a run that is accepted while the other services are down finishes when they are back', async () => {
  const stack = await solo();
  await stack.stop('manager', 'worker-runner');
  const id = await stack.api.start();
  await until('it says why it is not ready', async () =>
    (await (await stack.api.fetch('GET', '/readyz')).text()).includes('not running: manager, worker-runner'),
  );
  await stack.restart('manager', 'worker-runner');
  expect((await stack.api.ended(id)).answer).toBe('Done.');
  await until('it is ready', async () => (await stack.api.as(null).fetch('GET', '/readyz')).ok);
});

test('the event stream goes on after Last-Event-ID', async () => {
  const { api } = await solo();
  const { id } = await api.finish();
  const idsIn = async (headers = {}) =>
    [
      ...(await (await api.fetch('GET', `/v1/runs/${id}/events`, undefined, headers)).text()).matchAll(
        /^id: (.*)$/gm,
      ),
    ].map(([, each]) => each);
  const all = await idsIn();
  expect(all.length).toBeGreaterThan(4);
  expect(await idsIn({ 'Last-Event-ID': all[2] })).toEqual(all.slice(3));
});

test('files come as JSON or as multipart, and go out byte for byte, never as a page', async () => {
  const { api } = await Stack.start(teamOf(['solo']), {
    solo: [[read('dir/ü ber.txt'), write('page.html', '<script>alert(1)</script>')], echo],
  });
  const form = new FormData();
  form.append(
    'request',
    JSON.stringify({
      team: 'team',
      task: 'Read',
      attachments: [{ path: 'raw.bin', content: 'AP8=', encoding: 'base64' }],
    }),
  );
  form.append('file', new Blob(['Hello']), 'dir/ü ber.txt');
  const run = await api.ended((await api.post<RunView>('/v1/runs', form)).id);
  expect(run.answer).toContain('Hello');
  expect([
    ...new Uint8Array(await (await api.fetch('GET', `/v1/runs/${run.id}/files/raw.bin`)).arrayBuffer()),
  ]).toEqual([0, 255]);
  expect(
    (await api.fetch('GET', `/v1/runs/${run.id}/files/page.html`)).headers.get('content-disposition'),
  ).toMatch(/^attachment/);
});

test('a run that changed nothing has an empty diff', async () => {
  const { api } = await solo();
  const { id } = await api.ended(await api.start());
  const reply = await api.fetch('GET', `/v1/runs/${id}/diff`);
  expect([reply.status, await reply.text()]).toEqual([200, '']);
});

test('a download that meets the deletion of its conversation says so, and one of a lost file blames the store', async () => {
  const { api, bus } = await Stack.start(teamOf(['solo']), {
    solo: ({ step }) => (step === 0 ? write('a.txt', 'Text.') : 'Done.'),
  });
  const { id } = await api.ended(await api.start());
  const { team, team_uid, conversation_key: key } = (await bus.read.get(runs(id))) as Run;
  const expectRefusals = async (cause: RegExp) => {
    for (const what of ['files/a.txt', 'diff'])
      await expect(api.get(`/v1/runs/${id}/${what}`)).rejects.toThrow(cause);
  };
  // The first two steps of a deletion, which then goes on to the runs.
  await bus.options.blobs.removeAll(`${teamKey({ name: team, uid: team_uid })}/${key}`);
  await expectRefusals(/404.*has no blob/);
  await bus.transact(key, (change) => change.put(deletions(key), true));
  await expectRefusals(/404.*deleted with its conversation/);
});

test('lists come in pages, newest first', async () => {
  const { api } = await solo();
  const ids: string[] = [];
  for (let n = 0; n < 5; n++) ids.unshift((await api.finish()).id);
  const first = await api.get<{ runs: RunView[]; next_cursor: string }>('/v1/runs?limit=3');
  const second = await api.get<{ runs: RunView[]; next_cursor: null }>(
    `/v1/runs?limit=3&cursor=${first.next_cursor}`,
  );
  expect([...first.runs, ...second.runs].map(({ id }) => id)).toEqual(ids);
  expect(second.next_cursor).toBeNull();
});

test('bad requests get problem details that name the cause', async () => {
  const { api } = await solo();
  const cases: [object, number, string][] = [
    [{ team: 'team' }, 400, 'task:'],
    [{ team: 'team', task: ' ' }, 400, 'must not be blank'],
    [{ team: 'taem', task: 'Work' }, 404, 'Choose from: team'],
    [{ team: 'team', task: 'Work', model: 'opnai/x' }, 400, 'There is no provider "opnai"'],
    [{ team: 'team', task: 'Work', model: 'openai/gpt-4.1' }, 400, 'OPENAI_API_KEY is not set'],
    [
      { team: 'team', task: 'Work', attachments: [{ path: '../x', content: '' }] },
      400,
      'outside the workspace',
    ],
  ];
  for (const [body, status, detail] of cases) {
    const response = await api.fetch('POST', '/v1/runs', body);
    expect(response.headers.get('content-type')).toContain('application/problem+json');
    expect(await response.json()).toMatchObject({ status, detail: expect.stringContaining(detail) });
  }
  expect(await api.get('/v1/runs')).toMatchObject({ runs: [] });
});
