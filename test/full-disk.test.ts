// The disk is a real one: a small tmpfs, in a mount namespace that only the server has.
import { appendFileSync, existsSync, readFileSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunEvent } from '@convoke/contracts';
import { fakeTelegram, tempFolder, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { atEnd } from './support/clean-up';
import { Client, TOKEN } from './support/client';
import { BIN, Terminal } from './support/command';
import { shell } from './support/plays';
import { fakeModel, runner, teamOf } from './support/stack';

const LEASE_MS = 4000;
const ON_SMALL_DISK = 'mount -t tmpfs -o size=80m none "$0" && exec "$@" >"$0/serve.log"';
const onLinux = process.platform === 'linux' ? test : test.skip;

onLinux('on a full disk serve stays up and refuses new work, and a step under way is kept', async () => {
  const [disk, gate] = [tempFolder(), tempFolder()];
  const probe = await execa('unshare', ['-Urm', 'sh', '-c', ON_SMALL_DISK, disk, 'true'], { reject: false });
  if (probe.failed)
    throw new Error(
      `This test mounts a tmpfs with \`unshare -Urm\`, which failed: ${probe.stderr || probe.shortMessage}. Install util-linux, and allow unprivileged user namespaces.`,
    );
  const model = await fakeModel({
    solo: [
      shell('head -c 100000 /dev/zero >>made.bin; until test -e "$GATE/open"; do sleep 0.1; done'),
      'Done.',
    ],
  });
  const chat = await fakeTelegram('polling');
  atEnd(() => chat.stop());
  const team = teamOf([runner('solo')], { sandbox: { mounts: [gate], env: { GATE: gate } } });
  const terminal = new Terminal({ 'team.yaml': JSON.stringify(team) }, { CONVOKE_TOKEN: TOKEN });
  const serve = [process.execPath, BIN, 'serve', '--listen', ':0', '--team', 'team.yaml'];
  const server = execa('unshare', ['-Urm', 'sh', '-c', ON_SMALL_DISK, disk, ...serve], {
    cwd: terminal.folder,
    env: {
      ...terminal.env,
      CONVOKE_HOME: join(disk, 'home'),
      CONVOKE_LEASE: `${LEASE_MS}ms`,
      CONVOKE_MODEL: 'vllm/fake',
      VLLM_BASE_URL: model.url,
    },
    extendEnv: false,
    reject: false,
  });
  atEnd(() => (server.kill(), server));
  let said = '';
  server.stderr.on('data', (chunk: Buffer) => (said += chunk.toString()));
  const api = new Client(
    await until('it is ready', () => {
      if (server.exitCode !== null) throw new Error(said);
      return /ready at (\S+)\. /.exec(said)?.[1];
    }),
  );
  await api.send('PUT', '/v1/channels/chat', { ...chat.channel, team: 'team', allow_from: [chat.ids.ann] });
  const inside = `/proc/${server.pid}/root${disk}`;
  const fill = () => {
    for (const size of [2 ** 20, 4096])
      try {
        for (;;) appendFileSync(join(inside, 'filler'), Buffer.alloc(size));
      } catch {
        // It is full.
      }
  };
  const id = await api.start();
  await until('the command has written', async () => {
    return (
      await execa('find', [`${inside}/home`, '-name', 'made.bin', '-size', '100000c'], { reject: false })
    ).stdout;
  });

  // The room that was held back lets a chat be answered. It is measured first, so that the filler cannot take it too.
  const { bavail, bsize } = statfsSync(inside);
  appendFileSync(join(inside, 'filler'), Buffer.alloc(bavail * bsize - 2 ** 20));
  await until('the reserve is released', () => !existsSync(join(inside, 'home/redis/reserve')));
  await chat.say({ from: 'ann', text: 'More work' });
  await until('the chat is refused', () => chat.seen.some(({ text }) => /No new run.*is full/.test(text)));

  // With that gone too, for longer than a lease, Redis only answers reads.
  await until('Redis takes no write', async () => {
    fill();
    const reply = await api.fetch('POST', '/v1/humans', { name: `h${Date.now()}` });
    return reply.status === 503 && /is full/.test(await reply.text());
  });
  const leaseEndMs = Date.now() + LEASE_MS;
  writeFileSync(join(gate, 'open'), '');
  const saidMeanwhile = chat.say({ from: 'ann', text: 'Still there?' });
  const refused = await api.fetch('POST', '/v1/runs', { team: 'team', task: 'More.' });
  expect([refused.status, await refused.text()]).toEqual([
    429,
    expect.stringMatching(/is full. Free at least 8 MB/),
  ]);
  expect(
    await terminal.run(['run', '--team', 'team', '--task', 'More.'], { env: { CONVOKE_URL: api.url } }),
  ).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(/No new run.*is full/) });
  await until('the lease would have run out', () => Date.now() > leaseEndMs + 1000);
  expect(statfsSync(inside).bavail).toBeLessThan(64);
  expect(await api.run(id)).toMatchObject({
    status: 'running',
    waiting_on: [{ kind: 'storage', description: expect.stringContaining('is full') }],
  });

  rmSync(join(inside, 'filler'));
  expect(await api.ended(id)).toMatchObject({ status: 'completed', answer: 'Done.' });
  expect(await api.file(id, 'made.bin')).toHaveLength(100_000);
  const { events } = await api.get<{ events: RunEvent[] }>(`/v1/runs/${id}/log`);
  expect(events.flatMap((event) => (event.type === 'tool.finished' ? [event.data] : []))).toMatchObject([
    { tool: 'run_command', outcome: 'ok' },
  ]);
  expect(said).toMatch(/is full[^]*has room again/);
  expect(said).not.toMatch(/^(?!redis).* has stopped/m);
  await until('it logs again', () => readFileSync(join(inside, 'serve.log'), 'utf8').includes('A run ended'));
  await saidMeanwhile;
  await until('the chat has its answer', () => chat.seen.some(({ text }) => text.includes('Done.')));
});
