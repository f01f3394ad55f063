import type { StoredPack } from '@convoke/contracts';
import type { Git } from '@convoke/git';

/** What a runner needs besides the packs to rebuild a run's repository, and a later run to build on it. */
export interface Outline {
  source: StoredPack;
  /** The commits whose parents are not here. */
  shallow: string[];
  tags: Record<string, string>;
}

/** The commits that `tips` reach among those that are here, and where that history is cut. */
export async function historyIn(
  git: Git,
  tips: string[],
): Promise<{ commits: Set<string>; shallow: string[] }> {
  const all = await git.lines([
    'cat-file',
    '--buffer',
    '--batch-all-objects',
    '--unordered',
    '--batch-check=%(objecttype) %(objectname)',
  ]);
  const oids = all.flatMap((line) => (line.startsWith('commit ') ? [line.slice(-40)] : []));
  const parents = new Map(
    (await git.read(oids)).map((bytes, index) => {
      const header = bytes.toString('latin1', 0, bytes.indexOf('\nauthor '));
      return [oids[index], header.match(/(?<=^parent )[0-9a-f]{40}$/gm) ?? []];
    }),
  );
  const commits = new Set(tips.filter((tip) => parents.has(tip)));
  const shallow: string[] = [];
  for (const commit of commits) {
    const own = parents.get(commit) ?? [];
    if (own.every((parent) => parents.has(parent))) for (const parent of own) commits.add(parent);
    else shallow.push(commit);
  }
  return { commits, shallow };
}
