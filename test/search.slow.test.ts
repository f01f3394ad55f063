// The models play scripts, so these tests prove the search and not the answers.
import {
  fold,
  SYSTEM,
  wordsOfQuery,
  type ConversationView,
  type Principal,
  type Run,
  type RunView,
} from '@convoke/contracts';
import { groupsOf } from '@convoke/domain/access';
import { BLOCK_RUNS, filterNextBlock, skipBlocks } from '@convoke/domain/lists';
import { runs } from '@convoke/domain/runs';
import { inspectLog } from '@convoke/host';
import { latch, startOwnRedis, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import pMap from 'p-map';
import { atEnd } from './support/clean-up';
import type { Client } from './support/client';
import { Terminal } from './support/command';
import { copyRun, makeOriginal, MODEL_SCRIPT, teamNamed } from './support/growth/copied-runs';
import { after } from './support/plays';
import { Stack } from './support/stack';
import { keysOf } from './support/stored';

const NEVER = { CONVOKE_ARCHIVE_AFTER: '24h' };
const solo = (name: string, rest = {}) => ({
  name,
  agents: [{ name: `${name}-lead`, role: 'lead' }],
  ...rest,
});
const timeOf = (n: number) => new Date(Date.UTC(2026, 0) + n * 1000).toISOString();

type Filter = Record<string, string>;
type Paged = { runs: RunView[]; conversations: ConversationView[]; next_cursor: string | null };
const pageOf = (caller: Client, list: string, filter: Filter) =>
  caller.get<Paged>(`/v1/${list}?${String(new URLSearchParams(filter))}`);

async function found(caller: Client, filter: Filter): Promise<string[]> {
  const ids: string[] = [];
  for (let cursor: string | null = ''; cursor !== null;) {
    const page: Paged = await pageOf(caller, 'runs', { ...filter, cursor });
    ids.push(...page.runs.map(({ id }) => id));
    cursor = page.next_cursor;
  }
  return ids;
}
const titles = async (caller: Client, filter: Filter = {}) =>
  (await pageOf(caller, 'conversations', filter)).conversations.map(({ title }) => title);

test('a search finds requests, messages and answers, live or archived, as text and together with filters', async () => {
  const release = latch();
  const { api, bus, env } = await Stack.start(
    [solo('shop'), solo('slow')],
    {
      'shop-lead': ({ task }) => (task.includes('Café') ? 'Der Preis: 請求書を送りました' : 'Отчёт готов.'),
      'slow-lead': after(release.opened, 'A marmot.'),
    },
    { env: NEVER },
  );
  const ann = await api.human('Ann');
  const cafe = await ann.finish('Send the Café invoice (50% of *.csv)', { team: 'shop' });
  const filler = Array.from({ length: 8000 }, (_, n) => `w${n}x`).join(' ');
  const long = await api.finish(`${filler} needle`, { team: 'shop' });
  const live = await api.start('Check the invoices', { team: 'slow' });
  await api.post(`/v1/runs/${live}/messages`, { text: 'Also for Zürich' });
  await until('it is archived', () => bus.archives.archive(cafe.id));

  for (const [filter, expected] of [
    [{ query: 'INVOICE' }, [live, cafe.id]],
    [{ query: ' preis  cafe ' }, [cafe.id]],
    [{ query: '"Café invoice", Preis?' }, [cafe.id]],
    [{ query: 'voic' }, [live, cafe.id]],
    [{ query: '請求' }, [cafe.id]],
    [{ query: 'отчет needle' }, [long.id]],
    [{ query: 'zurich check' }, [live]],
    [{ query: '(50% *.csv' }, [cafe.id]],
    ...['.*', 'inv*ce', '[a-z]', '%a', '\\', 'invoice needle', 'run', 'by', 'more'].map((query) => [
      { query },
      [],
    ]),
    [{ query: cafe.id.toUpperCase() }, [cafe.id]],
    [{ query: cafe.id.slice(4, 12) }, [cafe.id]],
    [{ query: ' ' }, [live, long.id, cafe.id]],
    [{ query: 'invoice', status: 'running' }, [live]],
    [{ query: 'invoice', team: 'shop' }, [cafe.id]],
    [{ query: 'invoice', requested_by: 'ann' }, [cafe.id]],
    [{ requested_by: 'admin' }, [live, long.id]],
    [{ query: 'invoice', since: long.created_at }, [live]],
    [{ since: cafe.created_at, until: long.created_at }, [cafe.id]],
  ] as [Filter, string[]][])
    expect([filter, await found(api, { ...filter, limit: '1' })]).toEqual([filter, expected]);
  await expect(found(api, { since: 'yesterday' })).rejects.toThrow('Write a day such as');

  expect(await found(api, { query: 'marmot' })).toEqual([]);
  release.open();
  await api.ended(live);
  const { stdout } = await new Terminal({}, { ...env, CONVOKE_URL: api.url }).run([
    'runs',
    'list',
    '--query',
    'MARMOT',
    '--json',
  ]);
  expect(JSON.parse(stdout)).toMatchObject([{ id: live }]);
});

test('a conversation keeps its title until its owner changes it, is found by all that was said, and leaves no word behind', async () => {
  const stack = await Stack.start(
    solo('shop', { visibility: 'team' }),
    { 'shop-lead': () => 'Noted.' },
    { env: NEVER },
  );
  const { api, bus } = stack;
  const [ann, bob] = [await api.human('ann'), await api.human('bob')];
  const say = (task: string) => ann.finish(task, { team: 'shop', conversation: 'c' });
  await say('Plan the\n picnic');
  await say('Bring oolong');
  await ann.finish('Another picnic', { team: 'shop' });
  expect(await titles(ann)).toEqual(['Another picnic', 'Plan the picnic']);
  const [{ id, etag }] = (await pageOf(ann, 'conversations', { query: 'oolong PICNIC' })).conversations as [
    ConversationView,
  ];

  const path = `/v1/conversations/${id}`;
  for (const other of [bob, api])
    await expect(other.send('PATCH', path, { title: 'Mine' })).rejects.toThrow('403');
  await expect(ann.send('PATCH', path, { title: ' ' })).rejects.toThrow('Write a title.');
  const rename = async (title: string) => {
    const headers = { authorization: `Bearer ${ann.token}`, 'if-match': etag };
    return (await fetch(api.url + path, { method: 'PATCH', headers, body: JSON.stringify({ title }) }))
      .status;
  };
  expect([await rename('Summer fête'), await rename('Summer fête'), await rename('Late')]).toEqual([
    200, 200, 412,
  ]);
  await until('it is archived', () => bus.archives.archive(id));
  expect(await titles(ann, { query: 'fete' })).toEqual(['Summer fête']);
  const last = await say('And cups');
  expect(await titles(ann, { query: 'fete oolong cups' })).toEqual(['Summer fête']);
  expect([
    await titles(bob, { query: 'fete' }),
    await titles(bob, { query: 'fete', all: 'true', requested_by: 'ann' }),
  ]).toEqual([[], ['Summer fête']]);
  expect([await titles(ann, { query: 'another oolong' }), await found(ann, { query: 'fete' })]).toEqual([
    [],
    [],
  ]);

  await stack.quiet(last.id);
  for (const each of (await pageOf(ann, 'conversations', {})).conversations)
    await ann.send('DELETE', `/v1/conversations/${each.id}`);
  expect(await keysOf(bus, '*search*')).toEqual([]);
  await say('Afresh');
  expect(await titles(ann)).toEqual(['Afresh']);
});

test("no request, answer or title makes Redis's log look damaged at the next start", async () => {
  const redis = await startOwnRedis();
  atEnd(() => redis.stop());
  const { api, bus } = await Stack.start(
    solo('shop'),
    { 'shop-lead': () => 'The file has a\0zero.' },
    { env: { REDIS_URL: redis.url } },
  );
  for (const task of ['{"alert": "disk"} What is this?', 'And\0this \ud83d?'])
    await api.finish(task, { team: 'shop', conversation: 'c' });
  expect(await titles(api, { query: 'alert zero' })).toHaveLength(1);
  const [, folder] = (await bus.redis.config('GET', 'dir')) as [string, string];
  await until('the log is sound', () => !inspectLog(folder, 'redis-server'));
});

test('neither a result, a title nor a cursor tells of a run that is closed to the reader', async () => {
  const stack = await Stack.start(teamNamed('shop'), MODEL_SCRIPT, { env: NEVER });
  const { api, bus } = stack;
  const original = await makeOriginal(stack, 'shop');
  const bob = await api.human('bob');
  const asBob = await bob.get<Principal>('/v1/me');
  await bus.transact(SYSTEM, (change) => change.put(groupsOf(asBob), { room: timeOf(99) }));
  const copy = (n: number, run: Partial<Run>) =>
    copyRun(bus, original, { run: { created_at: timeOf(n), ...run }, tasks: [], approvals: [] });
  const { id: previous, conversation_key } = await copy(1, { task: 'The secret merger' });
  await copy(2, { task: 'Lunch?', group: 'room', previous, conversation_key });
  const own = await copy(3, { task: 'My merger', requester: asBob });
  await copy(4, { task: 'Another merger' });

  const filter = { query: 'merger', limit: '1' };
  expect(await pageOf(bob, 'runs', filter)).toMatchObject({ runs: [{ id: own.id }], next_cursor: null });
  for (const hidden of [{ query: previous }, { query: 'merger', requested_by: 'admin' }] as Filter[])
    expect(await pageOf(bob, 'runs', hidden)).toEqual({ runs: [], next_cursor: null });
  expect(await pageOf(bob, 'conversations', { ...filter, all: 'true' })).toMatchObject({
    conversations: [{ title: 'My merger' }],
    next_cursor: null,
  });
  expect(await titles(bob, { all: 'true' })).toEqual(['My merger', 'Lunch?']);
  expect(await titles(api, { query: 'lunch secret' })).toEqual(['The secret merger']);
});

test('among many runs a search skips the blocks that lack a word, misses nothing, and retention empties its index', async () => {
  const stack = await Stack.start(teamNamed('shop'), MODEL_SCRIPT, { env: NEVER, partitions: 2 });
  const { bus } = stack;
  const original = await makeOriginal(stack, 'shop');
  await stack.quiet(original.run.id);
  await stack.stop('gateway', 'manager');
  const word = fc.string({ unit: fc.constantFrom(...'abcdeé9Жж請求書😀.'), minLength: 1, maxLength: 7 });
  const texts = fc.sample(fc.array(word, { minLength: 1, maxLength: 4 }), {
    seed: 3,
    numRuns: 6 * BLOCK_RUNS,
  });
  const made = await pMap(
    texts,
    (words, n) =>
      copyRun(bus, original, {
        run: { created_at: timeOf(n), task: n === 0 ? 'Zebra' : words.join(' '), answer: null },
        tasks: [],
        approvals: [],
      }),
    { concurrency: 16 },
  );
  const filterAll = () =>
    pMap(bus.keys.allPartitions, async (partition) => {
      while (await filterNextBlock(bus, partition));
    });
  await filterAll();
  const [oldest, second] = made as [Run, Run];
  const skipFor = (word: string, { id }: Run) =>
    skipBlocks(bus, bus.keys.partitionOf(id), [word], timeOf(3 * BLOCK_RUNS));
  expect(await skipFor('marmot', second)).toBe('');
  const position = await skipFor('zebra', oldest);
  expect([position > timeOf(0), position < timeOf(2.5 * BLOCK_RUNS)]).toEqual([true, true]);

  // An answer can come long after its block was filtered.
  second.answer = 'A marmot';
  await bus.transact(second.id, (change) => change.put(runs(second.id), second));
  await stack.add('gateway');
  expect(await found(stack.api, { query: 'marmot' })).toEqual([second.id]);
  await filterAll();
  const parts = texts
    .filter((_, n) => n % 40 === 1)
    .map((words) => words.map((each) => [...each].slice(-5).join('')).join(' '));
  for (const query of ['marmot', 'zebra', '請求', '😀', ...parts]) {
    const matches = ({ task, answer }: Run) =>
      wordsOfQuery(query).every((each) => fold(`${task} ${answer ?? ''}`).includes(each));
    const expected = [original.run, ...made.toReversed()].filter(matches).map(({ id }) => id);
    expect([query, await found(stack.api, { query })]).toEqual([query, expected]);
  }
  expect(await found(stack.api, { query: oldest.id })).toEqual([oldest.id]);

  stack.env.CONVOKE_RETENTION = '1s';
  await stack.add('manager');
  await until('no word and no filter is left', async () => (await keysOf(bus, '*search*')).length === 0);
  expect(await found(stack.api, { query: 'zebra' })).toEqual([]);
}, 180_000);
