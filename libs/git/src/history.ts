import { MAX_TAGS } from '@convoke/contracts';
import { asLines, type Git } from './command';

export interface HistoryLimits {
  commits: number;
  /** As git has stored them, beyond the files that the run starts with. */
  bytes: number;
}
export const HISTORY_LIMITS: HistoryLimits = { commits: 10_000, bytes: 32 * 2 ** 20 };

/**
 * Commits from `tip` back, each with all its parents in one group. Git hides every parent of a commit that lacks one,
 * so a cut between a merge's parents could hide nearly all that was sent.
 */
async function groupsFrom(git: Git, tip: string, max: number): Promise<string[][]> {
  const seen = new Set([tip]);
  const groups = [[tip]];
  for (const line of await git.lines(['rev-list', '--parents', `--max-count=${max}`, tip, '--'])) {
    const parents = [...new Set(line.split(' ').slice(1))].filter((parent) => !seen.has(parent));
    if (seen.size + parents.length > max) break;
    for (const parent of parents) seen.add(parent);
    if (parents.length > 0) groups.push(parents);
  }
  return groups;
}

/** Lines for `pack-objects`: each commit, and then what it adds to those before it. Nothing missing is fetched. */
export async function objectsOf(
  git: Git,
  commits: string[],
): Promise<{ lines: string[]; missing: string[] }> {
  const all = await git.lines(
    ['rev-list', '--objects', '--in-commit-order', '--no-walk=unsorted', '--missing=print', '--stdin'],
    { input: asLines(commits) },
  );
  return {
    lines: all.filter((line) => !line.startsWith('?')),
    missing: all.flatMap((line) => (line.startsWith('?') ? [line.slice(1)] : [])),
  };
}

/** The greatest count, from `least` up, for which `holds` is true. It is false for `most`. */
async function greatest(least: number, most: number, holds: (count: number) => Promise<boolean>) {
  while (most - least > 1) {
    // A partial clone seldom has much history, so small counts are tried first.
    const middle = Math.min(least * 2, (least + most) >> 1);
    if (await holds(middle)) least = middle;
    else most = middle;
  }
  return least;
}

/** The latest history of `tip` that is whole and within the limits. The first `required` commits are always in it. */
export async function selectHistory(
  git: Git,
  tip: string,
  required: number,
  limits: HistoryLimits,
): Promise<{ commits: string[]; lines: string[] }> {
  let groups = await groupsFrom(git, tip, Math.max(limits.commits, required));
  const first = (count: number) => objectsOf(git, groups.slice(0, count).flat());
  let { lines, missing } = await first(groups.length);
  if (missing.length > 0) {
    const isWhole = async (count: number) => (await first(count)).missing.length === 0;
    groups = groups.slice(0, await greatest(required, groups.length, isWhole));
    ({ lines, missing } = await first(groups.length));
  }

  const oids = lines.map((line) => line.slice(0, 40));
  const starts = new Map(groups.map(([commit], index) => [commit, index]));
  const from = oids.indexOf(groups[required]?.[0] ?? '');
  const sizes = from < 0 ? [] : await git.describe(oids.slice(from), 'objectsize:disk');
  let [bytes, group, start] = [0, required, from];
  for (const [offset, size] of sizes.entries()) {
    const next = starts.get(oids[from + offset]);
    if (next !== undefined) [group, start] = [next, from + offset];
    if ((bytes += Number(size)) > limits.bytes)
      return { commits: groups.slice(0, group).flat(), lines: lines.slice(0, start) };
  }
  return { commits: groups.flat(), lines: [...lines, ...missing] };
}

/** The tags of these commits, by name. Those of the first commits come first, since `git describe` needs the nearest. */
export async function tagsOf(git: Git, commits: string[]): Promise<Record<string, string>> {
  const places = new Map(commits.map((commit, index) => [commit, index]));
  const format = '--format=%(objectname) %(*objectname) %(refname:strip=2)';
  const tags = (await git.lines(['for-each-ref', format, 'refs/tags'])).flatMap((line) => {
    const [oid = '', peeled, name = ''] = line.split(' ');
    const place = places.get(peeled || oid);
    return place !== undefined && /^[^\s\p{Cc}]{1,200}$/u.test(name) ? [{ name, oid, place }] : [];
  });
  const nearest = tags.sort((a, b) => a.place - b.place).slice(0, MAX_TAGS);
  return Object.fromEntries(nearest.map(({ name, oid }) => [name, oid]));
}
