// The model plays a script, so these tests prove the runtime and not the answers.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { connectFirst, Keys, SILENT_LOG } from '@convoke/bus';
import { FORMAT_VERSION, SERVICES, SYSTEM, teamSchema, type ScheduleView } from '@convoke/contracts';
import { definitionIndex, hashOfDocument, teamDefinition, teamDocuments } from '@convoke/domain/definitions';
import { testRedisUrl } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from '../support/clean-up';
import type { Client } from '../support/client';
import { ROOT, Terminal } from '../support/command';
import { storeAsEarlierRelease } from '../support/earlier-release';
import { mcpServer } from '../support/mcp-server';
import { fakeModel, Stack } from '../support/stack';
import {
  addressesOf,
  FORMAT_1_FILE,
  MODEL_KEY,
  SCRIPT,
  TRACKER_TOOLS,
  type Folder,
  type Format1,
} from './format-1';

const released = JSON.parse(gunzipSync(readFileSync(join(ROOT, FORMAT_1_FILE))).toString()) as Format1;

const under = (folder: string, files: Folder) =>
  Object.fromEntries(
    Object.entries(files).map(([path, content]) => [`${folder}/${path}`, Buffer.from(content, 'base64')]),
  );

async function outside() {
  const [model, tracker] = await Promise.all([
    fakeModel(SCRIPT, { key: MODEL_KEY }),
    mcpServer(TRACKER_TOOLS),
  ]);
  return { model, tracker, env: addressesOf(model.url, tracker.entry.url) };
}

/** Each reply still has all that the release's had. */
async function expectSameReplies(api: Client): Promise<void> {
  for (const [path, reply] of Object.entries(released.replies))
    expect({ [path]: await api.get(path) }).toMatchObject({ [path]: reply });
}

async function expectWhole(
  api: Client,
  { model, tracker }: Awaited<ReturnType<typeof outside>>,
): Promise<void> {
  const { finished, waiting } = released.runs;
  const ann = api.as(released.token);
  await expectSameReplies(api);
  expect(await ann.file(finished, 'price.md')).toBe('Tea: 3');
  expect(await api.get<ScheduleView>('/v1/schedules/Yearly')).toMatchObject({
    team: 'shop',
    next_at: expect.any(String),
  });

  await api.decide(await api.pending(waiting));
  expect(await ann.ended(waiting)).toMatchObject({
    status: 'completed',
    answer: expect.stringContaining('Ticket closed'),
  });
  expect(tracker.calls).toEqual(['close']);

  expect((await ann.finish('Price the oolong again.', { team: 'shop' })).status).toBe('completed');
  expect(model.of('lead').at(-1)?.all).toContain('Asked: Price the oolong.');
  expect(model.of('writer')[0]?.all).toMatch(/Write plainly[^]*Prices goods|Prices goods[^]*Write plainly/);
  await ann.finish('Hello', { team: undefined, agent: 'diary' });
  expect(model.of('diary')[0]?.all).toContain('Ann likes tea.');
  expect((await api.finish('Hello', { team: 'crew' })).answer).toBe('Chief here.');

  // The rule that was copied for it still guards it, and no longer keeps it from being deleted.
  const scouting = await api.start('Close one', { team: undefined, agent: 'scout' });
  expect(await api.pending(scouting)).toMatchObject({ tool: 'tracker__close' });
  await api.send('DELETE', '/v1/agents/scout');
  expect((await api.ended(scouting)).status).toBe('cancelled');

  // The release did not keep which context files came from a team's file, so the first to be applied takes none away.
  await api.send('PUT', '/v1/teams/shop', { name: 'shop', agents: [{ name: 'writer' }] });
  expect(await api.get('/v1/agents/writer/files/SOUL.md')).toMatchObject({ content: 'Write plainly.' });
}

test('a home of the release opens whole, its waiting run goes on, and its recording plays the same', async () => {
  const world = await outside();
  const terminal = new Terminal(
    { ...under('.convoke', released.home), 'old.json': released.recording },
    world.env,
  );
  const { api } = await terminal.serve();
  await expectWhole(api, world);
  expect((await terminal.run(['replay', 'verify', 'old.json'])).stdout).toMatch(/plays the same/);
});

test('a backup of the release opens whole, though the manager is killed on both sides of its migration', async () => {
  const world = await outside();
  const stack = await Stack.start([], {}, { env: world.env, partitions: 1, without: [...SERVICES] });
  const { bus } = stack;
  await bus.redis.del(Keys.format(bus.keys.prefix));
  const terminal = new Terminal(under('backup', released.backup), stack.env);
  expect(await terminal.run(['restore', 'backup'])).toMatchObject({ exitCode: 0 });
  const formats = async () => [
    (await bus.read.all(teamDocuments, SYSTEM)).length,
    Boolean(await bus.read.get(definitionIndex)),
  ];
  const crash = (point: string) =>
    terminal.run(['service', 'manager'], { env: { CONVOKE_CRASH_AT: `${point}=audited` } });

  await stack.add('gateway');
  const before = await stack.api.get('/v1/agents');
  expect([(await crash('commit:before')).signal, await formats()]).toEqual(['SIGKILL', [3, false]]);
  await expectSameReplies(stack.api);
  expect([(await crash('commit:after')).signal, await formats()]).toEqual(['SIGKILL', [0, true]]);
  expect(await stack.api.get('/v1/agents')).toEqual(before);

  await Promise.all(SERVICES.filter((name) => name !== 'gateway').map((name) => stack.add(name)));
  await stack.api.post(`/v1/runs/${released.runs.waiting}/resume`);
  await expectWhole(stack.api, world);
});

test('an edit that the release had accepted and not yet made takes effect, unless another came first', async () => {
  const stack = await Stack.start([], {}, { without: [...SERVICES] });
  const { bus } = stack;
  const team = (description: string) =>
    teamSchema.parse({ name: 'team', description, agents: [{ name: 'solo' }] });
  await storeAsEarlierRelease(bus, team('Stored'));
  await stack.add('manager');
  const replace = (description: string) =>
    bus.ask(SYSTEM, 'definition.change_requested', {
      by: 'admin',
      change: {
        action: 'replace',
        teams: [{ name: 'team', before: hashOfDocument(team('Stored')), team: team(description) }],
        audit: { action: 'team.update', subject: 'team' },
      },
    });
  await replace('First');
  await expect(replace('Second')).rejects.toThrow('changed by someone else first');
  expect(await teamDefinition(bus, 'team')).toEqual(team('First'));
});

test('a home, a backup and a recording of a newer format are each refused, with what to do', async () => {
  const newer = (text: string) => text.replace(/"version": ?1\b/, '"version":99');
  const backup = under('backup', released.backup);
  const prefix = `test-${randomUUID()}`;
  const redis = await connectFirst(testRedisUrl(), SILENT_LOG);
  atEnd(() => redis.disconnect());
  const format = JSON.stringify({ version: FORMAT_VERSION + 1, partitions: 1 });
  await redis.set(Keys.format(prefix), format);
  const terminal = new Terminal(
    {
      ...backup,
      'backup/backup.json': newer(String(backup['backup/backup.json'])),
      'new.json': newer(released.recording),
    },
    { REDIS_URL: testRedisUrl(), CONVOKE_REDIS_PREFIX: prefix },
  );
  for (const [args, said] of [
    [
      ['get', 'teams'],
      `holds data in format ${FORMAT_VERSION + 1}, and this Convoke reads up to ${FORMAT_VERSION}. Upgrade Convoke.`,
    ],
    [['restore', 'backup'], 'backup was written by a later Convoke. Upgrade this one.'],
    [['replay', 'verify', 'new.json'], 'new.json was exported by a later Convoke. Upgrade this one.'],
  ] as const)
    expect(await terminal.run([...args])).toMatchObject({
      failed: true,
      stderr: expect.stringContaining(said),
    });
  expect(await redis.get(Keys.format(prefix))).toBe(format);
});
