import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';

/**
 * Has a child, which must lead its own process group, end when this process does, even by SIGKILL.
 * A shell waits on a pipe from this process, which the kernel closes in any case.
 */
export function tieToThisProcess(child: ChildProcess, signal: 'TERM' | 'KILL'): void {
  if (child.pid === undefined) return;
  const watcher = spawn(
    '/bin/sh',
    ['-c', `read _; kill -${signal} -${child.pid}; kill -CONT -${child.pid}`],
    {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
      env: {},
    },
  );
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
  child.kill('SIGCONT');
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

/** Unlike `isAlive`, this knows one that Ctrl-Z has stopped, and one that has died and was not yet waited for. */
export function processState(pid: number): 'running' | 'suspended' | 'gone' {
  let state: string | undefined;
  try {
    state =
      process.platform === 'linux'
        ? /\) (\S) [^)]*$/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'))?.[1]
        : spawnSync('/bin/ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout.trim()[0];
  } catch {
    // It has gone, or is hidden from this user.
  }
  return state === 'T' ? 'suspended' : state === 'Z' || !isAlive(pid) ? 'gone' : 'running';
}

/** A loopback port that was free a moment ago. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
