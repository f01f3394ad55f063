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

/** Members of an index, each a time and then fields, with spaces between. */
export interface Members {
  /** At least the last `limit` of those below `before`, in any order. */
  below(limit: number, before?: string): Promise<string[]>;
  /** Takes out a member whose item no longer exists. */
  drop?(member: string): Promise<unknown>;
}

/** Merges indexes, newest first. `load` returns nothing for a member to pass over. */
export async function pageOfMembers<T>(
  sources: Members[],
  { limit, cursor }: Page,
  load: (member: string) => Promise<T | undefined>,
): Promise<{ items: T[]; next_cursor: string | null }> {
  const items: T[] = [];
  let position = decodeCursor(cursor) || undefined;
  let [ahead, more, examined] = [[] as string[], true, 0];
  for (;;) {
    if (more && ahead.length === 0) {
      const found = await Promise.all(sources.map((source) => source.below(limit + 1, position)));
      ahead = [...new Set(found.flat())]
        .sort()
        .reverse()
        .slice(0, limit + 1);
      more = ahead.length > limit;
    }
    if (ahead.length === 0) return { items, next_cursor: null };
    if (items.length === limit || examined >= MAX_EXAMINED)
      return { items, next_cursor: encodeCursor(position as string) };
    const batch = ahead.splice(0, limit - items.length);
    for (const item of await Promise.all(batch.map(load))) if (item) items.push(item);
    position = batch.at(-1);
    examined += batch.length;
  }
}

/** Reads one index, newest first. `load` gets a member's fields after its time. */
export const pageOfIndex = <T>(
  bus: Bus,
  index: string,
  page: Page,
  load: (...fields: string[]) => Promise<T | undefined>,
) =>
  pageOfMembers([{ below: (limit, before) => bus.read.index(index, limit, before) }], page, (member) =>
    load(...member.split(' ').slice(1)),
  );

/** Pages what is at hand, in the order of its keys. */
export function pageOfList<T>(all: T[], keyOf: (item: T) => string, { limit, cursor }: Page) {
  const after = decodeCursor(cursor) ?? '';
  const rest = all.filter((item) => keyOf(item) > after).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const items = rest.slice(0, limit);
  return { items, next_cursor: rest.length > limit ? encodeCursor(keyOf(items.at(-1) as T)) : null };
}
