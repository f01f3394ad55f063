import { readFileSync, writeFileSync } from 'node:fs';
import { familyOf, sum } from '../speed/gauges';

const LOOK_EVERY_MS = 50;

/** Long-lived processes by name. The command line's is there while it runs. */
export type Processes = Map<string, number>;
export type Megabytes = Record<string, number>;

/** A process can end between two looks at it. */
function read(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

const gauge = (pid: number, name: 'VmRSS' | 'VmHWM') =>
  Number(new RegExp(`${name}:\\s*(\\d+)`).exec(read(pid, 'status'))?.[1] ?? 0) / 1024;

function withSandboxes(processes: Processes): [string, number][] {
  const isSupervisor = (pid: number) => /^[^\0]*node\0.*supervisor\.mjs/s.test(read(pid, 'cmdline'));
  try {
    const sandboxes = familyOf(processes.get('worker-runner') ?? 0).filter(isSupervisor);
    return [...processes, ...sandboxes.map((pid): [string, number] => ['sandbox', pid])];
  } catch {
    return [...processes];
  }
}

/** Each process's peak resident memory during `work`, less `base`; and the most that they added at one moment. */
export async function addedBy(
  work: () => Promise<void>,
  processes: Processes,
  base: Megabytes = {},
): Promise<{ each: Megabytes; together: number }> {
  const each: Megabytes = {};
  let together = 0;
  function look(): void {
    const all = withSandboxes(processes);
    for (const [name, pid] of all)
      each[name] = Math.max(each[name] ?? 0, gauge(pid, 'VmHWM') - (base[name] ?? 0));
    const now = sum(all.map(([name, pid]) => Math.max(0, gauge(pid, 'VmRSS') - (base[name] ?? 0))));
    together = Math.max(together, now);
  }
  // The kernel then forgets the peak so far.
  for (const pid of processes.values()) writeFileSync(`/proc/${pid}/clear_refs`, '5');
  const looking = setInterval(look, LOOK_EVERY_MS);
  await work().finally(() => clearInterval(looking));
  look();
  return { each, together: Math.max(together, ...Object.values(each)) };
}

export const residentNow = (processes: Processes): Megabytes =>
  Object.fromEntries([...processes].map(([name, pid]) => [name, gauge(pid, 'VmRSS')]));
