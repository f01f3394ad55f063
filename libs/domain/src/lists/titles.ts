import { recordKind, type Change, type Ref, type Stored } from '@convoke/bus';
import { oneLine, type Run } from '@convoke/contracts';
import { z } from 'zod';
import { runs } from '../runs/runs';
import { indexTitle } from './search/texts';

const FIRST_WORDS = 120;

/** `group` is the chat in which the conversation began, since its title is no more open than its first run. */
const titleSchema = () => z.object({ text: z.string(), group: z.string().optional() });
export type Title = Stored<typeof titleSchema>;

/** Stored once a conversation is renamed or has a second run. From then on it outlasts the first run. */
const titles = recordKind('title', { owner: 'gateway', schema: titleSchema });

export const titleFrom = ({ task, group }: Run): Title => ({
  text: oneLine(task.trim(), FIRST_WORDS),
  group,
});

export async function titleOf(
  read: { get<T>(ref: Ref<T>): Promise<T | undefined> },
  latest: Run,
): Promise<Title> {
  const stored = await read.get(titles(latest.conversation_key));
  if (stored) return stored;
  for (let first = latest; ;) {
    const earlier = first.previous ? await read.get(runs(first.previous)) : undefined;
    if (!earlier) return titleFrom(first);
    first = earlier;
  }
}

export function putTitle(change: Change, latest: Run, title: Title): void {
  change.put(titles(latest.conversation_key), title);
  indexTitle(change, latest.id, title.text);
}

/** The title as a rule sees it. Earlier runs are read without a guard, which would bring them back from their archives. */
export const titleIn = async (change: Change, latest: Run): Promise<Title> =>
  (await change.get(titles(latest.conversation_key))) ?? titleOf({ get: (ref) => change.peek(ref) }, latest);
