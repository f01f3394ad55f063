import { recordKind, type Bus, type Stored } from '@convoke/bus';
import { messageSchema, TOP_ACTOR, type FileEntry, type Message, type Run } from '@convoke/contracts';
import { loadManifest } from '@convoke/workspace';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { transcripts } from './actors';

/** Texts that the runs of a conversation share. The manifest holds each under `<section>/<number>`. */
export const passagesSchema = () =>
  z.object({
    section: z.string(),
    /** Their numbers in order, as ranges that include both ends. */
    ranges: z.array(/* first, last */ z.tuple([z.number(), z.number()])),
  });
export type Passages = Stored<typeof passagesSchema>;

/** A message itself, passages that each hold messages in JSON, or passages that together are one note's text. */
const openingPartSchema = () =>
  z.union([messageSchema, z.object({ messages: passagesSchema() }), z.object({ note: passagesSchema() })]);
export type OpeningPart = Stored<typeof openingPartSchema>;

/**
 * The first messages of a run's top agent, where they repeat much of what the conversation's last run was told.
 * They come before the items of its `transcripts` list.
 */
const openingSchema = () =>
  z.object({
    manifest: z.string(),
    parts: z.array(openingPartSchema()),
  });
export type Opening = Stored<typeof openingSchema>;

/** Made by the manager when it admits the run. */
export const openings = recordKind('opening', { owner: 'manager', schema: openingSchema });

export const passagePath = (section: string, number: number): string => `${section}/${number}`;

export const textsOf = (stored: Map<string, FileEntry>, { section, ranges }: Passages): string[] =>
  ranges.flatMap(([first, last]) =>
    Array.from({ length: last - first + 1 }, (_, offset) => {
      const path = passagePath(section, first + offset);
      const entry = stored.get(path);
      if (entry?.type !== 'text') throw new Error(`The conversation's history has no passage ${path}`);
      return entry.text;
    }),
  );

const CACHE_CHARS = 16 * 2 ** 20;
/** Each step of a top agent reads its opening, which never changes. */
const cache = new LRUCache<string, string>({
  maxSize: CACHE_CHARS,
  sizeCalculation: (json, key) => json.length + key.length,
});

async function expand(bus: Bus, { manifest, parts }: Opening): Promise<Message[]> {
  const stored = await loadManifest(bus.options.blobs, manifest);
  return parts.flatMap((part): Message[] => {
    if ('messages' in part)
      return textsOf(stored, part.messages).flatMap((json) => JSON.parse(json) as Message[]);
    return ['note' in part ? { role: 'user', text: textsOf(stored, part.note).join('') } : part];
  });
}

async function openingOf(bus: Bus, run: string): Promise<Message[]> {
  const opening = await bus.read.get(openings(run));
  if (!opening) return [];
  const key = `${run} ${opening.manifest}`;
  const json = cache.get(key) ?? JSON.stringify(await expand(bus, opening));
  cache.set(key, json);
  return JSON.parse(json) as Message[];
}

/** A thread's messages from `from` to `to`, both included, or to its end. */
export async function readTranscript(
  bus: Bus,
  run: Pick<Run, 'id' | 'previous'>,
  thread: string,
  from = 0,
  to = Infinity,
): Promise<Message[]> {
  const opening = thread === TOP_ACTOR && run.previous ? await openingOf(bus, run.id) : [];
  const [first, last] = [Math.max(0, from - opening.length), to - opening.length];
  const rest =
    last < 0 ? [] : await bus.read.items(transcripts(run.id, thread), first, last === Infinity ? -1 : last);
  return [...opening.slice(from, to + 1), ...rest];
}
