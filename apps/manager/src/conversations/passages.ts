import type { FileEntry } from '@convoke/contracts';
import { passagePath, type Passages } from '@convoke/domain/actors';

/** The texts that a conversation's runs have been told, numbered so that the next run can refer to them. */
export class PassageTable {
  constructor(readonly entries: Map<string, FileEntry>) {}

  /** Adds those of `texts` that a section lacks. Of its other passages, the latest `spare` stay for later runs. */
  refer(section: string, texts: string[], spare = 0): Passages {
    const known = [...this.entries]
      .flatMap(([path, entry]) =>
        path.startsWith(`${section}/`) && entry.type === 'text'
          ? [[Number(path.slice(section.length + 1)), entry.text] as const]
          : [],
      )
      .sort(([a], [b]) => a - b);
    const unused = new Map(known);
    let highest = known.at(-1)?.[0] ?? 0;
    const ranges: Passages['ranges'] = [];
    for (const text of texts) {
      const range = ranges.at(-1);
      const following = (range?.[1] ?? 0) + 1;
      const number =
        unused.get(following) === text
          ? following
          : (known.find(([each]) => unused.get(each) === text)?.[0] ?? ++highest);
      unused.delete(number);
      this.entries.set(passagePath(section, number), { type: 'text', text });
      if (range && number === following) range[1] = number;
      else ranges.push([number, number]);
    }
    for (const number of [...unused.keys()].reverse().slice(spare))
      this.entries.delete(passagePath(section, number));
    return { section, ranges };
  }
}
