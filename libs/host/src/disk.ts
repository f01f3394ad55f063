import { statfsSync } from 'node:fs';

const LOW_BYTES = 32 * 2 ** 20;
/** On a small disk, this share of it. */
const LOW_SHARE = 0.1;
const LOW_INODES = 32;

export interface Room {
  freeBytes: number;
  /** With less than this the disk counts as full, so that what is under way can still be recorded. */
  lowBytes: number;
  isFull: boolean;
}

/** A disk that cannot be measured counts as empty. */
export function roomIn(folder: string): Room {
  try {
    const { bavail, blocks, bsize, files, ffree } = statfsSync(folder);
    const [freeBytes, lowBytes] = [bavail * bsize, Math.min(LOW_BYTES, LOW_SHARE * blocks * bsize)];
    if (blocks > 0)
      return { freeBytes, lowBytes, isFull: freeBytes < lowBytes || (files > 0 && ffree < LOW_INODES) };
  } catch {
    // The folder is not made yet.
  }
  return { freeBytes: Infinity, lowBytes: LOW_BYTES, isFull: false };
}

/** Says that a folder's disk is full and how much to free, or nothing. The words do not change while it is. */
export function fullDisk(folder: string): string | undefined {
  const { isFull, lowBytes } = roomIn(folder);
  return isFull
    ? `The disk of ${folder} is full. Free at least ${Math.ceil(lowBytes / 2 ** 20)} MB on it.`
    : undefined;
}
