import { createWriteStream } from 'node:fs';
import { mkdir, mkdtemp, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RunView } from '@convoke/contracts';
import { fakeMatrix, fakeSlack, fakeTelegram, until, type FakeChat } from '@convoke/testing';
import { streamedBody } from '@convoke/workspace';
import { execa } from 'execa';
import type { Client } from '../../../test/support/client';
import { contentOf, lengthOf, MB } from '../../../test/support/large-files/content';
import { STAND_IN, withFileProxy } from '../../../test/support/large-files/file-proxy';
import type { Processes } from './memory';

interface Site {
  api: Client;
  /** The built command, and a folder to run it in. */
  bin: string;
  folder: string;
  processes: Processes;
}

/** Attaches `in.bin`, and takes the run's `out.bin`. Returns how many bytes came back. */
type Trip = (megabytes: number) => Promise<number>;

export interface Way {
  /** The most that the platform itself sends. */
  maxMegabytes?: number;
  open(site: Site): Promise<{ trip: Trip; close?(): Promise<void> }>;
}

async function byCommandLine({ api, bin, folder, processes }: Site, megabytes: number): Promise<number> {
  const cwd = await mkdtemp(join(folder, 'work-'));
  await mkdir(join(cwd, 'in'));
  await pipeline(contentOf(megabytes), createWriteStream(join(cwd, 'in/in.bin')));
  const child = execa(
    process.execPath,
    [bin, 'run', '--team', 'team', '--task', 'Copy it.', '--files', 'in', '--out', 'out'],
    { cwd, env: { CONVOKE_URL: api.url, CONVOKE_TOKEN: api.token ?? '' }, extendEnv: false, input: '' },
  );
  processes.set('command line', child.pid as number);
  await child.finally(() => processes.delete('command line'));
  const { size } = await stat(join(cwd, 'out/out.bin'));
  await rm(cwd, { recursive: true });
  return size;
}

async function byApi({ api }: Site, megabytes: number): Promise<number> {
  const head = (disposition: string) => `--edge\r\nContent-Disposition: form-data; ${disposition}\r\n\r\n`;
  const request = JSON.stringify({ team: 'team', task: 'Copy it.' });
  const parts = [
    Buffer.from(`${head('name="request"')}${request}\r\n${head('name="file"; filename="in.bin"')}`),
    ...contentOf(megabytes),
    Buffer.from('\r\n--edge--\r\n'),
  ];
  const response = await fetch(`${api.url}/v1/runs`, {
    ...streamedBody(ReadableStream.from(parts)),
    method: 'POST',
    headers: { Authorization: `Bearer ${api.token}`, 'Content-Type': 'multipart/form-data; boundary=edge' },
  });
  if (!response.ok) throw new Error(await response.text());
  let run = (await response.json()) as RunView;
  while (run.status === 'running') run = await api.get(`/v1/runs/${run.id}?wait=60`);
  return lengthOf((await api.fetch('GET', `/v1/runs/${run.id}/files/out.bin`)).body);
}

const byChat = (openFake: () => Promise<FakeChat>, maxBytes = Infinity): Way => ({
  maxMegabytes: Math.floor(maxBytes / MB) - 1,
  async open({ api }) {
    let size = 0;
    let received: number | undefined;
    const chat = await withFileProxy(await openFake(), {
      download: () => contentOf(size),
      upload: async (body) => (received = await lengthOf(body)),
    });
    const people = ['ann', 'bob'] as const;
    const allow_from = people.map((person) => chat.ids[person]);
    await api.send('PUT', '/v1/channels/chat', { ...chat.channel, team: 'team', allow_from });
    await until('it listens', () => chat.listeners() !== 0);
    let trips = 0;
    return {
      async trip(megabytes) {
        [size, received] = [megabytes, undefined];
        // Each person has a conversation of their own.
        const from = people[trips++] ?? 'ann';
        await chat.say({ from, text: 'Copy it.', file: { name: 'in.bin', bytes: STAND_IN } });
        for (const deadline = Date.now() + 60_000 + megabytes * 300; Date.now() < deadline; await sleep(100))
          if (received !== undefined) return received;
        throw new Error(`No file came back: ${JSON.stringify(chat.seen.map(({ text }) => text))}`);
      },
      close: () => chat.stop(),
    };
  },
});

/** Discord and Feishu take no file of the sizes that are measured. */
export const WAYS: Record<string, Way> = {
  cli: { open: (site) => Promise.resolve({ trip: (megabytes) => byCommandLine(site, megabytes) }) },
  api: { open: (site) => Promise.resolve({ trip: (megabytes) => byApi(site, megabytes) }) },
  slack: byChat(fakeSlack, 10 ** 9),
  telegram: byChat(() => fakeTelegram('polling'), 2000 * 10 ** 6),
  matrix: byChat(fakeMatrix),
};
