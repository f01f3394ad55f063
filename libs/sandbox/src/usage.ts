import { readFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Team } from '@convoke/contracts';

const LOOK_EVERY_MS = 250;
const PAGE_BYTES = 4096;

/** These files are in memory, so reading them at once costs far less than going through the thread pool. */
function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}

/** A process and all under it. In a sandbox that is everything, since orphans fall to its first process. */
async function family(root: number): Promise<string[]> {
  const children = new Map<string, string[]>();
  for (const pid of (await readdir('/proc')).filter((name) => /^\d+$/.test(name))) {
    const stat = readProc(pid, 'stat');
    const [, parent = ''] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    children
      .set(parent, children.get(parent) ?? [])
      .get(parent)
      ?.push(pid);
  }
  const found = [String(root)];
  for (const pid of found) found.push(...(children.get(pid) ?? []));
  return found;
}

/**
 * Calls `stop` when a sandbox has too many processes or too much memory in all. The kernel's own limits
 * count each process apart and spare root, and control groups need rights that Convoke does not have.
 */
export async function watchUsage(
  pid: number,
  limits: Pick<Team['sandbox'], 'memory_mb' | 'max_processes'>,
  stop: (why: string) => void,
  over: AbortSignal,
): Promise<void> {
  while (
    process.platform === 'linux' &&
    (await sleep(LOOK_EVERY_MS, true, { signal: over }).catch(() => false))
  ) {
    const all = await family(pid);
    if (all.length > limits.max_processes)
      stop(`Stopped for having over ${limits.max_processes} processes (sandbox.max_processes).`);
    let pages = 0;
    for (const each of all) {
      const [, resident = 0, shared = 0] = readProc(each, 'statm').split(' ').map(Number);
      pages += resident - shared;
    }
    if (pages * PAGE_BYTES > limits.memory_mb * 2 ** 20)
      stop(`Stopped for using over ${limits.memory_mb} MB of memory (sandbox.memory_mb).`);
  }
}
