import { spawnSync } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { Problem } from '@convoke/contracts';

/** macOS takes the lock as it opens. Node passes this flag on, and has no name for it. */
const O_EXLOCK = 0x20;

/**
 * Takes the kernel's lock on a folder, and returns the descriptor that holds it, or nothing if it is taken.
 * It lasts for as long as any process has that descriptor, suspended or not. No copy of the folder has it.
 */
export function lockFolder(folder: string): number | undefined {
  if (process.platform === 'darwin') {
    try {
      return openSync(folder, constants.O_RDONLY | constants.O_NONBLOCK | O_EXLOCK);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return undefined;
      throw error;
    }
  }
  // Node has no flock(2). The lock belongs to the descriptor, so it outlives the program that takes it.
  const descriptor = openSync(folder, 'r');
  const { status, stderr, error } = spawnSync('flock', ['-n', '3'], {
    stdio: ['ignore', 'ignore', 'pipe', descriptor],
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    encoding: 'utf8',
  });
  if (status === 0) return descriptor;
  closeSync(descriptor);
  if (status === 1 && !stderr) return undefined;
  throw new Problem(
    'unavailable',
    error
      ? `Cannot lock ${folder}: ${error.message}. Install util-linux, which has flock.`
      : `Cannot lock ${folder}: ${stderr.trim()}. Set CONVOKE_HOME to a folder on a local disk.`,
  );
}

export function isLocked(folder: string): boolean {
  const descriptor = lockFolder(folder);
  if (descriptor !== undefined) closeSync(descriptor);
  return descriptor === undefined;
}
