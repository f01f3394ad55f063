import { listOf, type FileEntry, type Team } from '@convoke/contracts';
import { HISTORY_LIMITS, MAX_LFS_BYTES } from '@convoke/git';
import { entrySize, megabytes } from '@convoke/workspace';
import type { Layout } from './layout';

const MAX_NAMED = 5;

/** A sentence about these paths, if there are any. */
export const noteOn = (paths: string[], say: (named: string) => string): string[] =>
  paths.length > 0 ? [say(listOf(paths, MAX_NAMED))] : [];

/** Where a run's copy falls short of the repository. The human and the top agent are told before any model call. */
export function shortcomings(
  { workspace }: Team,
  copy: { layout: Layout; files: [string, FileEntry][]; pointers: string[]; cutAfter?: number },
): string[] {
  const { layout, files, pointers, cutAfter } = copy;
  const large = files.flatMap(([path, entry]) =>
    entrySize(entry) > workspace.max_file_mb * 2 ** 20 ? [path] : [],
  );
  const { commits, bytes } = HISTORY_LIMITS;
  return [
    ...(cutAfter === undefined
      ? []
      : [
          `The history is cut: git log, blame and describe see only the latest ${cutAfter === 1 ? 'commit' : `${cutAfter} commits`}. A run gets what the clone has in full, up to ${commits} commits or ${megabytes(bytes)}.`,
        ]),
    ...noteOn(
      layout.emptySubmodules,
      (named) =>
        `These submodules are empty in this run: ${named}. To include them, run git submodule update --init --recursive in a clone, and start the run from that clone.`,
    ),
    ...noteOn(
      pointers,
      (named) =>
        `These Git LFS files are only pointers in this run: ${named}. To include up to ${megabytes(MAX_LFS_BYTES)} of content, run git lfs pull in a clone, and start the run from that clone.`,
    ),
    ...noteOn(
      layout.hidden.map((path) => JSON.stringify(path)),
      (named) =>
        `Agents cannot see these files, which stay as they are: ${named}. Their names have control characters, are not UTF-8, are too long, or clash with the run's task folders.`,
    ),
    ...noteOn(
      large,
      (named) =>
        `Agents can read but not change these files, which are over ${workspace.max_file_mb} MB: ${named}. Raise workspace.max_file_mb if they must.`,
    ),
  ];
}
