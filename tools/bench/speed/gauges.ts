import { readdirSync, readFileSync } from 'node:fs';

const MS_PER_TICK = 10;

/** A process can end between two looks at it. */
function read(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return '';
  }
}

/** User and system time of a process's threads, and of its children that have ended. */
export function ownCpuMs(pid: number): number {
  const ticks = read(`${pid}/stat`).split(') ').at(-1)?.split(' ').slice(11, 15) ?? [];
  return MS_PER_TICK * sum(ticks.map(Number));
}

export function familyOf(pid: number): number[] {
  if (!read(`${pid}/stat`)) return [];
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (task) => read(`${pid}/task/${task}/children`).match(/\d+/g) ?? [],
  );
  return [pid, ...children.map(Number).flatMap(familyOf)];
}

export const cpuMs = (pid: number): number => sum(familyOf(pid).map(ownCpuMs));

/** The most that a process has ever had resident. */
export const peakMiB = (pid: number): number =>
  Number(/VmHWM:\s*(\d+)/.exec(read(`${pid}/status`))?.[1]) / 1024;

export const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

export const median = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] as number;

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}
