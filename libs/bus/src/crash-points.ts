const [chosen, word] = process.env.CONVOKE_CRASH_AT?.split('=') ?? [];

/**
 * A named place where a fault test can have the process die. CONVOKE_CRASH_AT is the name, or `name=word`
 * to die only where the subject holds that word. test/faults/crash-points.test.ts crashes at every one.
 */
export function crashPoint(name: string, subject: string | string[] = ''): void {
  if (name === chosen && (!word || subject.includes(word))) process.kill(process.pid, 'SIGKILL');
}
