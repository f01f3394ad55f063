import { recordKind } from '@convoke/bus';
import type { Message, Recording, Run, RunView } from '@convoke/contracts';
import { RUN_INDEX, runIndexMember, runs } from '@convoke/domain/runs';
import { collectBlobs } from '@convoke/manager';
import { tempRepository } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { z } from 'zod';
import {
  archiveTurn,
  CONVERSATION_SCRIPT,
  CONVERSATION_TEAMS,
  prose,
  stored,
  takeTurn,
} from './support/growth/conversation';
import { fetchRun, packed, sendRepository } from './support/repositories';
import { Stack, teamOf } from './support/stack';
import { keysOf } from './support/stored';

const NEVER = { env: { CONVOKE_ARCHIVE_AFTER: '24h' } };

test.each([
  ['files and memory, while in Redis', 'memory', false],
  ['files and task notes, when each turn is archived', 'tasks', true],
])(
  'a late turn of a conversation with %s, takes no more room than an early one',
  async (_, team, archives) => {
    const stack = await Stack.start(CONVERSATION_TEAMS, CONVERSATION_SCRIPT, NEVER);
    const sizes = new Map<number, number>();
    for (let turn = 1; turn <= 23; turn++) {
      const id = await takeTurn(stack, team, turn);
      if (archives) await archiveTurn(stack.bus, id);
      if ([3, 7, 19, 23].includes(turn)) sizes.set(turn, (await stored(stack.bus)).bytes);
    }
    const added = (from: number) => (sizes.get(from + 4) ?? NaN) - (sizes.get(from) ?? NaN);
    expect(added(19) / added(3)).toBeLessThan(1.1);
    // No run is brought back from its archive by the next.
    expect(await keysOf(stack.bus, '*:run-*:log')).toHaveLength(archives ? 0 : 23);
  },
  120_000,
);

test('a late turn is told its history, files and memory whole, and so are the API, its recording and its replay', async () => {
  const answerTo = (turn: number) => prose(`answer ${turn}`, 7000);
  const stack = await Stack.start(
    teamOf(['solo'], { memory: { enabled: true } }),
    { solo: ({ news }) => answerTo(Number(/Turn (\d+)/.exec(news)?.[1])) },
    NEVER,
  );
  const { api, bus, model } = stack;
  const turnOf = (turn: number) =>
    takeTurn(stack, 'team', turn, {
      task: `Turn ${turn}.`,
      attachments: [{ path: `${turn}.md`, content: 'x' }],
    });
  const ids: string[] = [];
  for (let turn = 1; turn <= 8; turn++) ids.push(await turnOf(turn));
  const id = ids[7] as string;
  await archiveTurn(bus, id);

  // Five exchanges of this length fit.
  const historyFrom = (first: number) =>
    [0, 1, 2, 3, 4].flatMap((n) => [`Turn ${first + n}.`, answerTo(first + n)]);
  const lastTold = () => (model.requests.at(-1)?.body.messages ?? []).slice(1).map(({ content }) => content);
  const path = `/v1/runs/${id}/actors/top/messages`;
  const { messages } = await api.get<{ messages: Message[] }>(path);
  const texts = messages.map(({ text }) => text);
  expect(texts).toEqual([
    ...historyFrom(3),
    'Turn 8.',
    'The workspace has these files: 1.md, 2.md, 3.md, 4.md, 5.md, 6.md, 7.md, 8.md',
    expect.stringMatching(/^From the team's memory.*(\n- .*Asked: Turn \d\. Outcome: .*){5}$/),
    answerTo(8),
  ]);
  expect(lastTold()).toEqual([...historyFrom(3), texts.slice(10, 13).join('\n\n')]);
  for (const [cursor, limit] of [
    [0, 3],
    [11, 2],
    [12, 2],
    [13, 5],
  ] as const)
    expect(await api.get(`${path}?cursor=${cursor}&limit=${limit}`)).toMatchObject({
      messages: messages.slice(cursor, cursor + limit),
    });
  const recording = await api.get<Recording>(`/v1/runs/${id}/recording`);
  expect(recording.opening).toEqual(messages.slice(0, -1));
  const replay = await api.post<RunView>('/v1/replays', { recording });
  expect((await api.ended(replay.id)).answer).toBe(answerTo(8));

  // With every run gone, as by retention, only the conversation keeps what the next turn needs.
  const all = await Promise.all(
    [...ids, replay.id].map(async (each) => (await bus.read.get(runs(each))) as Run),
  );
  for (const run of all)
    await bus.transact(run.id, (change) => change.unindex(RUN_INDEX, runIndexMember(run)));
  await bus.archives.purge(ids[1] as string);
  expect(await collectBlobs(bus, bus.options.blobs, 0)).toBeGreaterThan(0);
  await collectBlobs(bus, bus.options.blobs, 0);
  await stack.restart();
  expect(await stack.api.paths(await turnOf(9))).toHaveLength(9);
  expect(lastTold().slice(0, -1)).toEqual(historyFrom(4));

  const conversation = all[0]?.conversation_key ?? '';
  expect(
    await bus.read.get(
      recordKind('stored-history', { owner: 'manager', schema: () => z.unknown() })(conversation),
    ),
  ).not.toMatchObject({ since: ids[1] });
  await stack.api.send('DELETE', `/v1/conversations/${conversation}`);
  for await (const { key } of bus.options.blobs.list('')) expect(key).not.toContain(conversation);
}, 120_000);

test("a late turn on a repository stores none of the earlier turns' commits again, and its bundle has them all", async () => {
  const stack = await Stack.start(CONVERSATION_TEAMS, CONVERSATION_SCRIPT, NEVER);
  const { api, bus } = stack;
  const { folder, git } = await tempRepository({ base: '' });
  const first = { team: 'files', conversation: 'long', task: 'Turn 0.' };
  await api.ended((await sendRepository(api, await packed(folder), first)).id);
  const sizes: number[] = [];
  let last = '';
  for (let turn = 1; turn <= 6; turn++) {
    // Another runner has only the packs to go by.
    if (turn === 6) await stack.restart('worker-runner');
    last = await takeTurn(stack, 'files', turn);
    await archiveTurn(bus, last);
    sizes.push((await stored(bus)).bytes);
  }
  const added = (turn: number) => (sizes[turn - 1] ?? NaN) - (sizes[turn - 2] ?? NaN);
  expect(added(6) / added(3)).toBeLessThan(1.15);

  const run = await api.run(last);
  await fetchRun(api, run, folder);
  await git('fsck', '--strict');
  expect((await git('ls-tree', '--name-only', `${run.branch}:notes`)).split('\n')).toHaveLength(7);
}, 120_000);
