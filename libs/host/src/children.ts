import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';

/**
 * Has a child, which must lead its own process group, end when this process does, even by SIGKILL.
 * A shell waits on a pipe from this process, which the kernel closes in any case.
 */
export function tieToThisProcess(child: ChildProcess, signal: 'TERM' | 'KILL'): void {
  if (child.pid === undefined) return;
  const watcher = spawn('/bin/sh', ['-c', `read _; kill -${signal} -${child.pid}`], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: {},
  });
  watcher.on('error', () => {});
  child.once('exit', () => watcher.kill('SIGKILL'));
}

export const hasExited = (child: ChildProcess): boolean =>
  child.pid === undefined || child.exitCode !== null || child.signalCode !== null;

/** Asks a child to stop, and kills it if it has not after `patienceMs`. */
export async function stopChild(child: ChildProcess, patienceMs: number): Promise<void> {
  if (hasExited(child)) return;
  const timer = setTimeout(() => child.kill('SIGKILL'), patienceMs);
  child.kill('SIGTERM');
  await once(child, 'exit');
  clearTimeout(timer);
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** A loopback port that was free a moment ago. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
