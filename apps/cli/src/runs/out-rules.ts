import type { FileView } from '@convoke/contracts';
import { ABSENT, type Content } from './out-folder';

/** All that decides what becomes of one path of `--out`. */
export interface Situation {
  /** What the run began with, what it ended with, and what the folder holds. */
  began: Content;
  wanted: Content;
  held: Content;
  /** What this run, or an earlier one of its conversation, last wrote there. */
  written?: Content;
  /** The folder is the one that was sent with `--files`. */
  isSource: boolean;
  /** The folder is known to have held `began`. */
  heldBegan: boolean;
  /** The file in the folder was changed after the run began. */
  isRecent: boolean;
  /** `--force` was given before the user's latest edits could be known, or after. */
  force?: 'before' | 'after';
}

/** `follow` writes or deletes as the run did. `merge` falls back to `name`, which ends the command non-zero. */
export type Verdict = 'done' | 'leave' | 'follow' | 'merge' | 'name';

export function judge(situation: Situation): Verdict {
  const { began, wanted, held, written, isSource, heldBegan, isRecent, force } = situation;
  if (held === wanted) return 'done';
  if (held === began || held === written) return 'follow';
  const isNothingNew = wanted === (written ?? began);
  if (held === ABSENT) {
    // Elsewhere a missing file is only one that is yet to be written.
    if (!(isSource && heldBegan)) return 'follow';
    return isNothingNew ? 'leave' : force === 'after' ? 'follow' : 'name';
  }
  if (wanted === ABSENT) return isNothingNew ? 'leave' : 'name';
  if (force === 'after' && !isSource && wanted !== began) return 'follow';
  const isUsersEdit = isRecent || (heldBegan && began !== ABSENT);
  if (isNothingNew && (isUsersEdit || written !== undefined)) return 'leave';
  if (isUsersEdit) return 'merge';
  return force ? 'follow' : 'name';
}

export const contentOf = (file: FileView | undefined): Content =>
  !file ? ABSENT : file.link === null ? (file.sha256 as string) : `-> ${file.link}`;

export const modeOf = (file: FileView | undefined): number =>
  file?.mode ?? (file?.executable ? 0o755 : 0o644);

/** The mode that a file in the folder has, with those bits changed that the run changed. */
export function modeAfter(held: number, began: number, wanted: number): number {
  const changed = began ^ wanted;
  const mode = (held & ~changed) | (wanted & changed);
  // Whoever may not read the user's copy is not let run it either.
  const unreadable = (~mode & 0o444) >> 2;
  return held === began ? wanted : mode & ~(changed & unreadable);
}
