import { BLOCK_RUNS } from '@convoke/domain/lists';
import type { Members } from '../http/paging';

/** Times in ISO 8601 and UTC: from `since`, and before `until`. */
export interface Period {
  since?: string;
  until?: string;
}

export const within = (source: Members, { since = '', until = '~' }: Period): Members => ({
  ...source,
  below: async (limit, before = '~') =>
    (await source.below(limit, before < until ? before : until)).filter((member) => member >= since),
});

export const merged = (sources: Members[]): Members => ({
  below: async (limit, before) => [
    ...new Set((await Promise.all(sources.map((source) => source.below(limit, before)))).flat()),
  ],
  drop: (member) => Promise.all(sources.flatMap((source) => source.drop?.(member) ?? [])),
});

interface Narrowing {
  /** A verdict for each member. */
  keeps(members: string[]): Promise<boolean[]>;
  /** Where to go on from `before`, past members that are known not to be kept. Empty at the end. */
  skip?(before: string): Promise<string>;
  /** A verdict costs so little that reading ahead saves time. */
  cheap?: boolean;
}

/** A source with fewer members. A page never meets the others, so its cursor cannot name one. */
export const narrowed = (source: Members, narrowing: Narrowing): Members => ({
  ...source,
  async below(limit, before = '~') {
    const kept: string[] = [];
    for (let position = before, size = limit; kept.length < limit;) {
      position = (await narrowing.skip?.(position)) ?? position;
      if (!position) break;
      const batch = (await source.below(size, position)).sort().reverse().slice(0, size);
      const verdicts = await narrowing.keeps(batch);
      kept.push(...batch.filter((_, at) => verdicts[at]));
      if (batch.length < size) break;
      position = batch.at(-1) as string;
      if (narrowing.cheap) size = BLOCK_RUNS;
    }
    return kept;
  },
});
