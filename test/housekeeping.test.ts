import type { RunView } from '@convoke/contracts';
import { RUN_INDEX, runs } from '@convoke/domain/runs';
import { collectBlobs } from '@convoke/manager';
import { call, latch, startOwnRedis, until } from '@convoke/testing';
import { sha256 } from '@convoke/workspace';
import { describe, expect, test } from '@jest/globals';
import { atEnd } from './support/clean-up';
import { attach } from './support/client';
import { after, delegate, echo, read, write } from './support/plays';
import { LEAD, Stack, teamOf } from './support/stack';

const AT_ONCE = { CONVOKE_ARCHIVE_AFTER: '0s' };

const archived = ({ bus }: Stack, space: string) =>
  until(
    `${space} is archived`,
    async () => (await bus.redis.hlen(bus.keys.records(space))) === 1 && bus.archives.keyOf(space),
  );
const conversationOf = async ({ bus }: Stack, run: string) =>
  (await bus.read.get(runs(run)))?.conversation_key as string;

async function blobsOf({ bus }: Stack): Promise<string[]> {
  const keys: string[] = [];
  for await (const { key } of bus.options.blobs.list('')) if (/^(team-|archives)/.test(key)) keys.push(key);
  return keys;
}

describe('archiving', () => {
  test('a finished run opens as before, and its conversation goes on with its history and files', async () => {
    const stack = await Stack.start(
      teamOf([LEAD, 'writer']),
      {
        lead: (asked) =>
          asked.news.includes('Write it.')
            ? delegate('writer')
            : asked.news.includes('Read it.')
              ? read('a.md')
              : echo(asked),
        writer: [write('a.md', 'Juniper'), 'Done.'],
      },
      { env: { CONVOKE_ARCHIVE_AFTER: '1h' } },
    );
    const { api } = stack;
    const { id } = await api.finish('Write it.', { conversation: 'c' });
    await stack.quiet(id);
    const paths = [
      '/v1/runs',
      '/v1/usage',
      '/v1/conversations',
      ...['', '/events', '/files', '/files/a.md'].map((end) => `/v1/runs/${id}${end}`),
    ];
    const shown = () => Promise.all(paths.map(async (path) => (await api.fetch('GET', path)).text()));
    const before = await shown();
    expect(before.at(-1)).toBe('Juniper');

    await stack.add('manager', 'archiver', AT_ONCE);
    await archived(stack, id);
    await archived(stack, await conversationOf(stack, id));
    await stack.restart('gateway');
    expect(await shown()).toEqual(before);
    expect((await api.finish('Read it.', { conversation: 'c' })).answer).toContain('Juniper');
  });

  test('deleting a conversation deletes its archives', async () => {
    const stack = await Stack.start(teamOf(['solo']), { solo: [write('a.md'), 'Done.'] }, { env: AT_ONCE });
    const { id } = await stack.api.finish();
    const conversation = await conversationOf(stack, id);
    await Promise.all([archived(stack, id), archived(stack, conversation)]);
    await stack.api.send('DELETE', `/v1/conversations/${conversation}`);
    expect(await blobsOf(stack)).toEqual([]);
  });

  test("deleting a conversation of a team that shares its workspace leaves only the team's files", async () => {
    const stack = await Stack.start(teamOf(['solo'], { workspace: { scope: 'shared' } }), {
      solo: [write('a.md', 'A draft'), write('a.md', 'For all'), 'Done.'],
    });
    const { id } = await stack.api.finish();
    await stack.quiet(id);
    await stack.api.send('DELETE', `/v1/conversations/${await conversationOf(stack, id)}`);
    const hashes = (await blobsOf(stack)).map((key) => key.slice(-64));
    expect(['A draft', 'For all'].map((text) => hashes.includes(sha256(text)))).toEqual([false, true]);
  });
});

test('retention deletes a finished run with all that it left, and keeps one that waits', async () => {
  const stack = await Stack.start(
    teamOf(['solo']),
    {
      solo: [
        ({ task }) => (task === 'Ask.' ? call('ask_human', { question: 'Well?' }) : write('a.md')),
        'Done.',
      ],
    },
    { env: AT_ONCE },
  );
  const { api, bus } = stack;
  const waiting = await api.start('Ask.');
  const { id } = await api.finish();
  const conversation = await conversationOf(stack, id);
  await Promise.all([archived(stack, id), archived(stack, conversation)]);
  await stack.add('manager', 'strict', { CONVOKE_RETENTION: '1ms' });
  await until('one run is listed', async () => (await bus.read.index(RUN_INDEX, 9)).length === 1);
  expect([await bus.read.exists(id), await bus.read.exists(conversation), await blobsOf(stack)]).toEqual([
    false,
    false,
    [],
  ]);
  expect((await api.settled(waiting)).status).toBe('waiting_approval');
  expect(await api.get('/v1/usage')).toMatchObject({ usage: [{ runs: 2 }] });
});

describe('collection', () => {
  test('removes what only deleted runs used, and keeps what a kept run or the conversation can reach', async () => {
    const stack = await Stack.start(teamOf(['solo']), {
      solo: ({ news }) => (news.includes('Overwrite') ? write('seen.md', 'new') : 'Done.'),
    });
    const { api, bus } = stack;
    const { blobs } = bus.options;
    const inChat = (task: string, files = {}) => api.finish(task, { conversation: 'c', ...attach(files) });
    const first = await inChat('Take.', { 'stays.md': 'stays', 'seen.md': 'seen', 'replaced.md': 'old' });
    const second = await inChat('Overwrite.', { 'replaced.md': 'fresh' });
    const { id } = await inChat('Take.');
    await blobs.put('team-00/conversation-00/upload', Buffer.from('never accepted'));
    const holds = async (text: string) => (await blobsOf(stack)).some((key) => key.endsWith(sha256(text)));
    const forget = async (run: RunView) => {
      await bus.transact(run.id, (change) => change.unindex(RUN_INDEX, `${run.created_at} ${run.id}`));
    };

    // The first run's uploads come just before it.
    expect(await collectBlobs(bus, blobs, 60_000)).toBe(0);
    await forget(first);
    await collectBlobs(bus, blobs, 0);
    expect(await Promise.all(['stays', 'seen', 'fresh'].map(holds))).toEqual([true, true, true]);
    expect(await blobsOf(stack)).not.toContain('team-00/conversation-00/upload');
    await forget(second);
    await collectBlobs(bus, blobs, 0);
    expect(await Promise.all(['old', 'seen'].map(holds))).toEqual([false, false]);
    expect(
      await Promise.all(['stays.md', 'seen.md', 'replaced.md'].map((path) => api.file(id, path))),
    ).toEqual(['stays', 'new', 'fresh']);
  });

  test('refuses a store that another installation has used', async () => {
    const { bus } = await Stack.start(teamOf(['solo']), {});
    await bus.options.blobs.put('users/other', Buffer.of());
    await expect(collectBlobs(bus, bus.options.blobs, 0)).rejects.toThrow('delete users/other');
  });
});

describe('overload', () => {
  const refusal = async ({ api }: Stack) => {
    const response = await until('a run is refused', async () => {
      const each = await api.fetch('POST', '/v1/runs', { team: 'team', task: 'More.' });
      return !each.ok && each;
    });
    expect([response.status, response.headers.get('retry-after')]).toEqual([429, '5']);
    return response.text();
  };

  test('a backlog gets 429 for a new run, while a live one can be steered and finishes', async () => {
    const stack = await Stack.start(
      teamOf(['solo']),
      { solo: () => 'Done.' },
      { env: { CONVOKE_MAX_BACKLOG: '3' }, without: ['worker-runner'] },
    );
    const id = await stack.api.start('First.', { conversation: 'c' });
    expect(await refusal(stack)).toContain('CONVOKE_MAX_BACKLOG');
    expect(await stack.api.start('And this.', { conversation: 'c' })).toBe(id);
    await stack.add('worker-runner');
    expect((await stack.api.ended(id)).status).toBe('completed');
  });

  test('near maxmemory, new runs get 429, and a running one finishes and is archived at once', async () => {
    const redis = await startOwnRedis();
    atEnd(() => redis.stop());
    const full = latch();
    const stack = await Stack.start(
      teamOf(['solo']),
      { solo: after(full.opened, 'Done.') },
      { env: { REDIS_URL: redis.url, CONVOKE_ARCHIVE_AFTER: '1h' } },
    );
    const id = await stack.api.start();
    await stack.bus.redis.setrange('ballast', 40_000_000, 'x');
    await stack.bus.redis.config('SET', 'maxmemory', Math.round((await stack.bus.read.memory()).used / 0.9));
    expect(await refusal(stack)).toContain('maxmemory');
    full.open();
    await archived(stack, id);
    expect((await stack.api.run(id)).status).toBe('completed');
  });
});
