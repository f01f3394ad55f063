import type { Bus } from '@convoke/bus';
import { z } from 'zod';

/** A page ends early once this many members have been looked at, so that a narrow filter cannot make a request slow. */
const MAX_EXAMINED = 2000;

export const pageSchema = z.object({
  limit: z.coerce.number().int().min(1).max(200).default(50),
  cursor: z.string().max(2000).optional(),
});
export type Page = z.infer<typeof pageSchema>;

const encodeCursor = (position: string): string => Buffer.from(position).toString('base64url');
const decodeCursor = (cursor: string | undefined): string | undefined =>
  cursor && Buffer.from(cursor, 'base64url').toString();

/** Reads an index, newest first. `load` gets a member's fields after its time, and returns nothing for one to pass over. */
export async function pageOfIndex<T>(
  bus: Bus,
  index: string,
  { limit, cursor }: Page,
  load: (...fields: string[]) => Promise<T | undefined>,
) {
  const items: T[] = [];
  let position = decodeCursor(cursor);
  for (let examined = 0; items.length < limit && examined < MAX_EXAMINED;) {
    const wanted = limit - items.length;
    const members = await bus.read.index(index, wanted + 1, position);
    const batch = members.slice(0, wanted);
    for (const item of await Promise.all(batch.map((member) => load(...member.split(' ').slice(1)))))
      if (item) items.push(item);
    if (members.length <= wanted) return { items, next_cursor: null };
    position = batch.at(-1);
    examined += batch.length;
  }
  return { items, next_cursor: encodeCursor(position as string) };
}

/** Pages what is at hand, in the order of its keys. */
export function pageOfList<T>(all: T[], keyOf: (item: T) => string, { limit, cursor }: Page) {
  const after = decodeCursor(cursor) ?? '';
  const rest = all.filter((item) => keyOf(item) > after).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const items = rest.slice(0, limit);
  return { items, next_cursor: rest.length > limit ? encodeCursor(keyOf(items.at(-1) as T)) : null };
}
