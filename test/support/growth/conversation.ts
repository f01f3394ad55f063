import { createHash } from 'node:crypto';
import { ARCHIVE_PREFIX, primariesOf, type Bus } from '@convoke/bus';
import type { RunRequest, RunView } from '@convoke/contracts';
import { runs } from '@convoke/domain/runs';
import { until, type Script } from '@convoke/testing';
import type { Client } from '../client';
import { delegate, write } from '../plays';

/** Text that differs from turn to turn and compresses about as prose does. */
export function prose(seed: string, chars: number): string {
  let text = '';
  while (text.length < chars) {
    const word = createHash('md5').update(`${seed} ${text.length}`).digest().readUInt16BE() % 1500;
    text += `${createHash('md5')
      .update(String(word))
      .digest('base64url')
      .slice(0, 3 + (word % 6))} `;
  }
  return text.trim();
}

const turnIn = (text: string) => [...text.matchAll(/Turn (\d+)\./g)].at(-1)?.[1] ?? '';

/** `talker` only answers. `scribe` leaves a file each turn, and so does `writer`, in a task that `lead` gives it. */
export const CONVERSATION_SCRIPT: Script = {
  talker: ({ news }) => prose(`answer ${news.slice(0, 50)}`, 600),
  scribe: ({ news, body }) =>
    body.messages.at(-1)?.role === 'tool'
      ? prose(`answer ${news}`, 100)
      : write(`notes/meeting-of-week-${/Turn (\d+)/.exec(news)?.[1]}.md`, prose(news, 300)),
  lead: ({ news, body }) =>
    body.messages.at(-1)?.role === 'tool'
      ? prose(`answer ${news}`, 300)
      : delegate('writer', `Turn ${/Turn (\d+)/.exec(news)?.[1]}. Write the report.`),
  writer: [
    ({ task }) => write(`report-${turnIn(task)}.md`, prose(task, 300)),
    ({ task }) => prose(`result ${task}`, 1000),
  ],
};

export const CONVERSATION_TEAMS = [
  { name: 'answers', agents: [{ name: 'talker' }] },
  { name: 'files', agents: [{ name: 'scribe' }] },
  { name: 'tasks', agents: [{ name: 'lead', role: 'lead' }, { name: 'writer' }] },
  { name: 'memory', agents: [{ name: 'scribe' }], memory: { enabled: true } },
];

export interface Installation {
  api: Client;
  bus: Bus;
}

/** Takes one turn of a team's conversation, and waits until nothing more happens in it. */
export async function takeTurn(
  { api, bus }: Installation,
  team: string,
  turn: number,
  more: Partial<RunRequest> = {},
): Promise<string> {
  const request = {
    team,
    conversation: 'long',
    task: `Turn ${turn}. ${prose(`request ${turn}`, 80)}`,
    ...more,
  };
  const { id } = await api.post<RunView>('/v1/runs?wait=60', request);
  const { status, reason } = await api.ended(id);
  if (status !== 'completed') throw new Error(`Turn ${turn} is ${status}: ${reason}`);
  await until('the run is quiet', () => bus.read.isQuiet(id));
  return id;
}

/** Does at once what the manager does after a minute of silence. */
export async function archiveTurn(bus: Bus, id: string): Promise<void> {
  const conversation = (await bus.read.get(runs(id)))?.conversation_key ?? '';
  await Promise.all([id, conversation].map((space) => bus.archives.archive(space)));
}

export interface Stored {
  /** All blobs, and the memory of all Redis keys but the queues and those that expire by themselves. */
  bytes: number;
  /** The part of that which is archives that later ones have replaced. Collection removes those. */
  replaced: number;
}

export async function stored({ redis, keys, archives, options: { blobs } }: Bus): Promise<Stored> {
  const sizes: Promise<number | null>[] = [];
  for (const node of primariesOf(redis))
    for (const key of await node.keys(`${keys.prefix}:{p*`))
      if (!/\}:(operation:|stream:|presence)|:attached$/.test(key))
        sizes.push(node.memory('USAGE', key, 'SAMPLES', 0));
  const total = {
    bytes: (await Promise.all(sizes)).reduce((sum: number, size) => sum + (size ?? 0), 0),
    replaced: 0,
  };
  for await (const { key } of blobs.list('')) {
    const { length } = await blobs.get(key);
    const [folder, space = ''] = key.split('/');
    total.bytes += length;
    if (folder === ARCHIVE_PREFIX && (await archives.keyOf(space)) !== key) total.replaced += length;
  }
  return total;
}
