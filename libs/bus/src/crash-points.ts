const chosen = process.env.CONVOKE_CRASH_AT;

/** A named place where a fault test can have the process die, by setting CONVOKE_CRASH_AT. */
export function crashPoint(name: string): void {
  if (name === chosen) process.kill(process.pid, 'SIGKILL');
}
