import { messageOf, type Team } from '@convoke/contracts';
import { isInTaskFolder, tooManyFiles, type Refusals } from '@convoke/domain/workspaces';
import { megabytes, normalizePath, type Files } from '@convoke/workspace';
import type { Scan } from './supervisor/protocol';

const MB = 2 ** 20;
/** Notes count toward none of a team's limits, so they have one of their own. */
const MAX_NOTES_AT_ONCE = 100_000;

export type StepLimits = Pick<Team['workspace'], 'max_files' | 'max_step_mb'>;

/** Why no workspace can hold a file of this name. */
export function faultIn(path: string): string | undefined {
  try {
    return path && normalizePath(path) === path ? undefined : 'that is no path in the workspace';
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * The files that keep a command's changes from being saved, if any do. It is decided before anything is stored.
 * `written` are those of the touched files whose content is new.
 */
export function refusalOf(
  { touched, written, deleted, unreadable }: Scan & { written: Scan['touched'] },
  { max_files, max_step_mb }: StepLimits,
  files: Files,
): Refusals | undefined {
  const refused: Refusals = unreadable.map((path) => [path, 'its name is not UTF-8']);
  const refuse = (some: Scan['touched'], why: string) =>
    some.forEach(({ path }) => refused.push([path, why]));
  for (const { path } of touched) {
    const fault = faultIn(path);
    if (fault) refused.push([JSON.stringify(path), fault]);
  }
  const contents = written.filter(({ link }) => link === undefined);
  for (const { path, size } of contents) {
    const why = files.tooLarge(size);
    if (why) refused.push([path, why]);
  }
  const bytes = contents.reduce((sum, { size }) => sum + size, 0);
  if (refused.length === 0 && bytes > max_step_mb * MB)
    refuse(
      contents.toSorted((a, b) => b.size - a.size),
      `${megabytes(bytes)} in all is over the limit of ${max_step_mb} MB a step (workspace.max_step_mb)`,
    );
  const added = written.filter(({ path }) => !files.tree.get(path));
  const [notes, others] = [true, false].map((wanted) =>
    added.filter(({ path }) => isInTaskFolder(path) === wanted),
  ) as [typeof added, typeof added];
  if (others.length > max_files + deleted.length) refuse(others, tooManyFiles(max_files));
  if (notes.length > MAX_NOTES_AT_ONCE)
    refuse(notes, `a step may make ${MAX_NOTES_AT_ONCE} files in its task's folder`);
  return refused.length > 0 ? refused : undefined;
}
