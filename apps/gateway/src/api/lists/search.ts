import type { Bus } from '@convoke/bus';
import { fold, namesRun, wordsOfQuery, type Principal, type Run } from '@convoke/contracts';
import { maySeeRun } from '@convoke/domain/access';
import {
  askerTag,
  lookInTexts,
  messagesTo,
  skipBlocks,
  titleField,
  titleFrom,
  titleOf,
  type Title,
} from '@convoke/domain/lists';
import { idInMember, runs } from '@convoke/domain/runs';
import type { Members } from '../http/paging';
import { narrowed } from './narrowing';

export interface Wanted {
  /** Each of its words must be there, in any order. */
  query?: string;
  requested_by?: string;
}

const lackedBy = (texts: (string | null)[], words: string[]) => {
  const text = words.length > 0 ? fold(texts.join(' ')) : '';
  return words.filter((word) => !text.includes(word));
};

/** Someone who may not see a conversation's first run gets a title from the one that they may. */
export async function titleFor(bus: Bus, human: Principal, latest: Run, title: Title): Promise<string> {
  return (await maySeeRun(bus, human, { ...latest, group: title.group }))
    ? title.text
    : titleFrom(latest).text;
}

/** One request's search. The index says which runs may match, and their own records decide. */
export class Search {
  private readonly words: string[];
  private readonly tags: string[];
  /** By a conversation's latest run, its runs that may hold a word. */
  private readonly leads = new Map<string, string[]>();

  constructor(
    private readonly bus: Bus,
    private readonly human: Principal,
    private readonly wanted: Wanted,
  ) {
    this.words = wordsOfQuery(wanted.query ?? '');
    this.tags = wanted.requested_by ? [askerTag(wanted.requested_by)] : [];
  }

  get isEmpty(): boolean {
    return this.words.length + this.tags.length === 0;
  }

  /** The runs of one partition's source that may match. */
  runsIn(source: Members, partition: number, words = [...this.words, ...this.tags]): Members {
    if (words.length === 0) return source;
    return narrowed(source, {
      cheap: true,
      skip: (before) => skipBlocks(this.bus, partition, words, before),
      keeps: async (members) =>
        (await lookInTexts(this.bus, partition, members.map(idInMember), words)).map(
          (found) => found.words.length === words.length,
        ),
    });
  }

  async matchesRun(run: Run): Promise<boolean> {
    return this.isAsker(run) && (await this.lackedByRun(run, this.words)).length === 0;
  }

  /** The conversations of one partition's source that may match. Their words can lie in different runs. */
  conversationsIn(source: Members, partition: number): Members {
    const ofAsker = this.runsIn(source, partition, this.tags);
    if (this.words.length === 0) return ofAsker;
    return narrowed(ofAsker, {
      cheap: true,
      keeps: (members) => this.follow(partition, members.map(idInMember)),
    });
  }

  /** Goes back through the runs of these conversations, side by side. */
  private async follow(partition: number, latestRuns: string[]): Promise<boolean[]> {
    const { bus, words } = this;
    const titles = await lookInTexts(bus, partition, latestRuns.map(titleField), words);
    const trails = latestRuns.map((latest, at) => ({
      latest,
      next: latest as string | undefined,
      seen: new Set(titles[at]?.words),
      leads: [] as string[],
    }));
    for (let open = trails; open.length > 0; open = open.filter(({ next }) => next)) {
      const ids = open.map(({ next }) => next as string);
      for (const [at, found] of (await lookInTexts(bus, partition, ids, words)).entries()) {
        const trail = open[at] as (typeof trails)[number];
        for (const word of found.words) trail.seen.add(word);
        if (found.words.length > 0) trail.leads.push(ids[at] as string);
        trail.next = found.previous;
      }
    }
    return trails.map(({ latest, seen, leads }) => {
      if (seen.size === words.length) this.leads.set(latest, leads);
      return seen.size === words.length;
    });
  }

  /** Only the runs that the reader may see count. Without leads, as before the migration, each run is read. */
  async matchesConversation(latest: Run): Promise<boolean> {
    const { bus, human } = this;
    if (!this.isAsker(latest)) return false;
    if (this.words.length === 0) return true;
    let lacked = lackedBy([await titleFor(bus, human, latest, await titleOf(bus.read, latest))], this.words);
    const leads = this.leads.get(latest.id)?.slice();
    for (let id = leads ? leads.shift() : latest.id; id && lacked.length > 0;) {
      const run: Run | undefined = await bus.read.get(runs(id));
      if (run && (await maySeeRun(bus, human, run))) lacked = await this.lackedByRun(run, lacked);
      id = leads ? leads.shift() : (run?.previous ?? undefined);
    }
    return lacked.length === 0;
  }

  private isAsker({ requester }: Run): boolean {
    const { requested_by } = this.wanted;
    return !requested_by || requester.name.toLowerCase() === requested_by.toLowerCase();
  }

  private async lackedByRun({ id, task, answer }: Run, words: string[]): Promise<string[]> {
    const lacked = lackedBy([task, answer], words).filter((word) => !namesRun(word, id));
    return lacked.length > 0 ? lackedBy(await messagesTo(this.bus, id), lacked) : lacked;
  }
}
