import { Keys, recordKind } from '@convoke/bus';
import {
  ADMIN,
  approvalStatusSchema,
  FORMAT_VERSION,
  runStatusSchema,
  SERVICES,
  SYSTEM,
  type Approval,
  type Principal,
  type Run,
  type RunView,
} from '@convoke/contracts';
import { groupsOf, maySeeApproval, maySeeRun, ownsRun } from '@convoke/domain/access';
import { troubleNotices, troubles } from '@convoke/domain/actors';
import { approvals } from '@convoke/domain/approvals';
import { deletedTasks, tasks } from '@convoke/domain/board';
import { latestRuns } from '@convoke/domain/conversations';
import { unlistRun } from '@convoke/domain/lists';
import { runs } from '@convoke/domain/runs';
import { latch, startOwnRedis, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { z } from 'zod';
import fc from 'fast-check';
import { copyRun, makeOriginal, MODEL_SCRIPT, teamNamed } from './support/growth/copied-runs';
import { PAGE_TEAMS, Population } from './support/growth/pages';
import { atEnd } from './support/clean-up';
import type { Client } from './support/client';
import { storeEarlierRelease } from './support/earlier-release';
import { after, delegate, write } from './support/plays';
import { LEAD, Stack, teamOf } from './support/stack';
import { keysOf } from './support/stored';

const NEVER = { CONVOKE_ARCHIVE_AFTER: '24h' };
const TROUBLE = { agent: 'foreman', kind: 'outage', description: 'Away', since: '' } as const;
const listedFrom = recordKind('listed-from', { owner: 'gateway', schema: () => z.string() })(SYSTEM);
const migrated = ({ bus }: Stack) =>
  until('every run is indexed', async () => (await bus.read.get(listedFrom)) === '');

/** Follows a list's cursors to its end. */
async function idsIn(caller: Client, path: string, limit = 50): Promise<string[]> {
  const [list = '', query = ''] = path.split('?');
  const ids: string[] = [];
  for (let cursor: string | null = ''; cursor !== null;) {
    const page: Record<string, unknown> = await caller.get(
      `/v1/${list}?${query}&limit=${limit}&cursor=${cursor}`,
    );
    ids.push(
      ...(page[list] as { id: string; latest_run?: string }[]).map(({ id, latest_run }) => latest_run ?? id),
    );
    cursor = page.next_cursor as string | null;
  }
  return ids;
}

test('a page reads no more from Redis among five times the runs, whatever its filter and its reader', async () => {
  const redis = await startOwnRedis();
  atEnd(() => redis.stop());
  const stack = await Stack.start(PAGE_TEAMS, MODEL_SCRIPT, { env: { ...NEVER, REDIS_URL: redis.url } });
  const population = await Population.start(stack);
  await migrated(stack);
  await stack.stop(...SERVICES.filter((name) => name !== 'gateway'));
  await population.growTo(80);
  const small = await population.measure(2, 3);
  await population.growTo(400);
  const large = await population.measure(2, 3);

  expect(small.get('newcomer: runs')?.items).toBe(2);
  const grown = [...large].filter(([page, { items, commands, bytes }]) => {
    const was = small.get(page);
    return items !== was?.items || commands > 1.5 * was.commands || bytes > 1.5 * was.bytes;
  });
  expect(grown.map(([page, cost]) => [page, small.get(page), cost])).toEqual([]);
}, 120_000);

test('after any changes, each list shows each person exactly what its filter and the rule of privacy allow', async () => {
  const teams = [teamNamed('Shop'), teamNamed('open', { visibility: 'team' })];
  const stack = await Stack.start(teams, MODEL_SCRIPT, { env: NEVER });
  const { api, bus } = stack;
  const original = await makeOriginal(stack, 'Shop');
  await stack.quiet(original.run.id);
  await migrated(stack);
  const people: [Principal, Client][] = [[ADMIN, api]];
  for (const [name, fields] of Object.entries({
    ann: {},
    bob: { reach: { teams: ['shop'] } },
    cat: { role: 'viewer', reach: { workers: ['clerk'] } },
  })) {
    const client = await api.human(name, fields);
    people.push([await client.get<Principal>('/v1/me'), client]);
  }
  const principals = people.map(([human]) => human);
  const timeOf = (n: number) => new Date(Date.UTC(2026, 0) + n * 1000).toISOString();
  await bus.transact(SYSTEM, (change) =>
    change.put(groupsOf(principals[2] as Principal), { 'chat-1': timeOf(20) }),
  );

  const teamName = fc.constantFrom('Shop', 'open');
  const runStatus = fc.constantFrom('running', 'paused', 'completed', 'failed');
  const taskStatus = fc.constantFrom('pending', 'completed', 'failed');
  const approvalStatus = fc.constantFrom('pending', 'approved');
  const by = fc.constantFrom(...principals);
  const decisions = fc.array(
    by.map(({ name, id }) => ({
      by: name,
      by_id: id,
      verdict: 'approve' as const,
      note: null,
      at: timeOf(0),
    })),
    { maxLength: 1 },
  );
  const approval = fc.record({
    status: approvalStatus,
    kind: fc.constantFrom('tool', 'question'),
    terms: fc.subarray(['Ann', 'bob']).map((approvers) => ({ ...original.approval.terms, approvers })),
    decisions,
  });
  const life = fc.record({
    run: fc.record({
      requester: by,
      team: teamName,
      status: runStatus,
      group: fc.constantFrom(undefined, 'chat-1'),
    }),
    tasks: fc.array(fc.record({ status: taskStatus, team: teamName }), { maxLength: 3 }),
    approvals: fc.array(approval, { maxLength: 2 }),
    goesOn: fc.boolean(),
    later: fc.array(
      fc.record({
        what: fc.constantFrom('run', 'task', 'approval', 'hide', 'trouble', 'archive', 'forget tally'),
        runStatus,
        taskStatus,
        approvalStatus,
        decisions,
      }),
      { minLength: 3, maxLength: 6 },
    ),
  });
  const made: Run[] = [];
  for (const [n, { run: fields, goesOn, later, ...rest }] of fc
    .sample(life, { seed: 7, numRuns: 40 })
    .entries()) {
    const earlier = made.find(
      ({ requester, team }) => requester.name === fields.requester.name && team === fields.team,
    );
    const conversation = goesOn && earlier && { conversation_key: earlier.conversation_key };
    const run = await copyRun(bus, original, {
      ...rest,
      run: { ...fields, ...conversation, created_at: timeOf(n) },
    });
    made.unshift(run);
    const { id } = run;
    const [[task], [asked]] = await Promise.all([bus.read.all(tasks, id), bus.read.all(approvals, id)]);
    // At once, so that they conflict.
    await Promise.all(
      later.map(({ what, ...to }) =>
        what === 'archive'
          ? bus.archives.archive(id)
          : bus.transact(id, (change) => {
              if (what === 'run') change.put(runs(id), { ...run, status: to.runStatus });
              if (what === 'task' && task) change.put(tasks(id, task.id), { ...task, status: to.taskStatus });
              if (what === 'hide' && task) change.put(deletedTasks(id, task.id), task.id);
              if (what === 'approval' && asked)
                change.put(approvals(id, asked.id), {
                  ...asked,
                  status: to.approvalStatus,
                  decisions: to.decisions,
                });
              if (what === 'trouble') {
                change.put(troubleNotices(id), {});
                change.put(troubles(id, 'top'), { ...TROUBLE, actor: { id: 'top', kind: 'lead' } });
              }
              if (what === 'forget tally')
                change.delete(recordKind('tally', { owner: 'gateway', schema: () => z.unknown() })(id));
            }),
      ),
    );
  }

  const all = await Promise.all(
    [original.run, ...made].map(async (run) => ({
      run,
      view: await api.run(run.id),
      latest: (await bus.read.get(latestRuns(run.conversation_key))) === run.id,
      hidden: await bus.read.all(deletedTasks, run.id),
      asked: await bus.read.all(approvals, run.id),
    })),
  );
  for (const [human, client] of people) {
    const expected = new Map<string, string[]>();
    const may = await Promise.all(all.map(({ run }) => maySeeRun(bus, human, run)));
    const seen = all.filter((_, index) => may[index]);
    for (const team of ['', 'shop', 'open']) {
      const is = (name: string) => !team || name.toLowerCase() === team;
      for (const status of ['', ...runStatusSchema.options.slice(0, 4)])
        expected.set(
          `runs?team=${team}${status && `&status=${status}`}`,
          seen.flatMap(({ run, view }) =>
            is(run.team) && [view.status, ''].includes(status) ? [run.id] : [],
          ),
        );
      for (const status of ['', 'pending', 'failed']) {
        const ofRuns = seen.map(async ({ run, hidden }) =>
          (await bus.read.all(tasks, run.id))
            .filter((task) => (is(task.team) || is(run.team)) && [task.status, ''].includes(status))
            .flatMap(({ id }) => (hidden.includes(id) ? [] : [id]))
            .sort(),
        );
        expected.set(
          `tasks?team=${team}${status && `&status=${status}`}`,
          (await Promise.all(ofRuns)).flat(),
        );
      }
      for (const everyones of [false, true])
        expected.set(
          `conversations?team=${team}&all=${everyones}`,
          seen.flatMap(({ run, latest }) =>
            latest && is(run.team) && (ownsRun(human, run) || everyones) ? [run.id] : [],
          ),
        );
    }
    const visible: Approval[] = [];
    for (const each of all.flatMap(({ asked }) => asked.sort((a, b) => (a.id < b.id ? 1 : -1))))
      if (await maySeeApproval(bus, human, each)) visible.push(each);
    for (const status of ['', ...approvalStatusSchema.options.slice(0, 2)])
      expected.set(
        `approvals?status=${status}`,
        visible.flatMap((each) => ([each.status, ''].includes(status) ? [each.id] : [])),
      );

    for (const [path, ids] of expected)
      expect([human.name, path, await idsIn(client, path, 7)]).toEqual([human.name, path, ids]);
  }

  // No entry is left behind by any of those changes.
  for (const { run } of all) await unlistRun(bus, (await bus.read.get(runs(run.id))) as Run);
  expect(
    (await keysOf(bus, '*:index:*')).filter((key) => /:index:(\w+:".*":\{|run-lookup|asking)/.test(key)),
  ).toEqual([]);
}, 120_000);

test('a run is listed as running while any agent works, and then as waiting, ended, retried and deleted', async () => {
  const [release, mended] = [latch(), { yet: false }];
  const stack = await Stack.start(teamOf([LEAD, 'clerk', 'slow'], { approvals: [{ tool: 'write_file' }] }), {
    lead: ({ step }) => (step === 0 ? [delegate('clerk'), delegate('slow')] : 'Done.'),
    clerk: ({ step }) => (step === 0 && !mended.yet ? write('form.md') : 'Filed.'),
    slow: after(release.opened, 'Done.'),
  });
  const { api, bus } = stack;
  await migrated(stack);
  const id = await api.start();
  const listedAs = async () => {
    const lists = await Promise.all(
      runStatusSchema.options.map((status) => idsIn(api, `runs?status=${status}`)),
    );
    return runStatusSchema.options.filter((_, index) => lists[index]?.includes(id));
  };
  await api.pending(id);
  await until('the other worker is at work', () => stack.model.of('slow').length > 0);
  expect(await listedAs()).toEqual(['running']);
  release.open();
  await api.settled(id);
  expect(await listedAs()).toEqual(['waiting_approval']);
  await api.post(`/v1/runs/${id}/cancel`);
  await api.ended(id);
  await stack.quiet(id);
  expect([await listedAs(), await idsIn(api, 'tasks?status=cancelled')]).toEqual([
    ['cancelled'],
    [expect.any(String)],
  ]);

  await bus.archives.archive(id);
  mended.yet = true;
  await api.post(`/v1/runs/${id}/retry`);
  await api.ended(id);
  await stack.quiet(id);
  expect([await listedAs(), await idsIn(api, 'tasks?status=cancelled')]).toEqual([['completed'], []]);
  await api.send('DELETE', `/v1/conversations/${(await bus.read.get(runs(id)))?.conversation_key}`);
  expect(await keysOf(bus, '*:index:*:"*')).toEqual([]);
});

test('the runs of the earlier release are in every list, stay archived, and go on', async () => {
  const stack = await Stack.start(
    [],
    { lead: ({ all }) => `Told: ${all.slice(all.indexOf('Write a.md'))}`, clerk: () => 'Filed.' },
    { without: [...SERVICES], env: NEVER },
  );
  const { bus } = stack;
  const { runs: ids, tokens } = await storeEarlierRelease(bus);
  const { first, second, approved, cancelled, waiting } = ids;
  await stack.restart();
  expect(await bus.redis.get(Keys.format(bus.keys.prefix))).toContain(`"version":${FORMAT_VERSION}`);
  const { api } = stack;
  const [ann, bob] = [api.as(tokens.ann), api.as(tokens.bob)];
  async function expectLists(): Promise<void> {
    for (const [caller, path, expected] of [
      [api, 'runs', [waiting, cancelled, approved, second, first]],
      [api, 'runs?status=waiting_approval', [waiting]],
      [api, 'runs?team=office&status=completed', [approved]],
      [api, 'conversations?all=true', [waiting, cancelled, approved, second]],
      [ann, 'runs', [cancelled, second, first]],
      [ann, 'tasks?team=team&status=completed', [second, first].map((run) => `task-${run.slice(-5)}-1`)],
      [ann, 'conversations', [cancelled, second]],
      [api, 'runs?query=WRITE+b.md', [second]],
      [api, 'runs?requested_by=bob', [waiting, approved]],
      [ann, 'runs?query=written+.md', [second, first]],
      [ann, 'conversations?query=a.md+b.md', [second]],
      [bob, 'runs?query=a.md', []],
      [bob, 'tasks', []],
      [bob, 'approvals', [waiting, approved].map((run) => expect.stringContaining(run.slice(4)))],
    ] as const)
      expect([path, await idsIn(caller, path, 2)]).toEqual([path, expected]);
  }
  await migrated(stack);
  await expectLists();
  expect(await bus.redis.hlen(bus.keys.records(first))).toBe(1);

  // As before the migration has reached them.
  for (const id of Object.values(ids)) await unlistRun(bus, (await bus.read.get(runs(id))) as Run);
  await bus.transact(SYSTEM, (change) => change.delete(listedFrom));
  await expectLists();
  await api.decide(await api.pending(waiting));
  await api.ended(waiting);
  await stack.restart('gateway');
  await migrated(stack);
  expect(await idsIn(bob, 'runs?status=completed')).toEqual([waiting, approved]);

  const third: RunView = await ann.finish('And now?', { conversation: 'c' });
  expect(third.answer).toMatch(
    /Write a.md\nIt is written.\nWrite b.md\nIt is written.\nAnd now\?\s+.*files: a.md, b.md/,
  );
  expect(await idsIn(ann, 'conversations')).toEqual([third.id, cancelled]);
  expect(await ann.get('/v1/conversations?query=now')).toMatchObject({
    conversations: [{ title: 'Write a.md' }],
  });
});
