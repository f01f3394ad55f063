import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, constants, existsSync, openSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { attempt } from '../attempt';
import { CHANNEL_FD, type ArgumentOf, type Report } from './protocol';

const SHELL = existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh';
/** A process that outlives its command can hold the output open for ever. */
const OUTPUT_GRACE_MS = 200;
/** Every process of a command inherits this variable, so that one which leaves its group is still found. */
const MARK = 'CONVOKE_COMMAND';
/** Only the sandbox's init is above us, so every other process here is a command's. */
const HAS_OWN_PROCESS_TABLE = process.argv.includes('--contained') && process.pid === 2 && process.ppid === 1;

const kill = (pid: number) => attempt(() => process.kill(pid, 'SIGKILL')) ?? false;

/** Node's own "pipes" are sockets, on which a command cannot open /dev/stdout or /dev/stderr. */
function openPipe(): { reader: Socket; writer: number } {
  const path = join(tmpdir(), randomUUID());
  execFileSync('/bin/sh', ['-c', 'command -p mkfifo "$0"', path], { stdio: 'ignore' });
  const reader = new Socket({
    fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK),
    writable: false,
  });
  const writer = openSync(path, 'w');
  rmSync(path);
  return { reader, writer };
}

/** A sandbox's commands. All that a command starts ends with it, unless it runs in the background. */
export class Processes {
  private readonly commands = new Map<number, { group: number; mark: string }>();

  constructor(private readonly report: (message: Report) => void) {}

  start({ id, script, env, background, onChannel }: ArgumentOf<'start'>): void {
    const { reader, writer } = openPipe();
    const mark = randomUUID();
    const child = spawn(SHELL, ['-c', script], {
      env: { ...env, [MARK]: mark },
      detached: true,
      stdio: onChannel ? [CHANNEL_FD, CHANNEL_FD, writer] : ['ignore', writer, writer],
    });
    closeSync(writer);
    child.on('error', () => {});
    if (child.pid === undefined) throw new Error(`${SHELL} could not be started`);
    this.commands.set(id, { group: child.pid, mark });
    reader.on('data', (bytes) => this.report({ type: 'output', id, bytes: bytes.toString('base64') }));
    const drained = new Promise((resolve) => reader.once('close', resolve));
    child.once('exit', (code, signal) => {
      const strays = !background && this.stop(id);
      const late = sleep(OUTPUT_GRACE_MS).then(() => setImmediate());
      void Promise.race([drained, late]).then(() => this.report({ type: 'exit', id, code, signal, strays }));
    });
  }

  /** Returns whether any of its processes was alive. */
  stop(id: number): boolean {
    const command = this.commands.get(id);
    if (!command) return false;
    this.commands.delete(id);
    const marked = (attempt(() => readdirSync('/proc')) ?? []).filter(
      (pid) =>
        /^\d+$/.test(pid) && attempt(() => readFileSync(`/proc/${pid}/environ`))?.includes(command.mark),
    );
    kill(-command.group);
    for (const pid of marked) kill(Number(pid));
    if (HAS_OWN_PROCESS_TABLE && this.commands.size === 0) kill(-1);
    return marked.length > 0;
  }

  freeze(frozen: boolean): void {
    if (HAS_OWN_PROCESS_TABLE) attempt(() => process.kill(-1, frozen ? 'SIGSTOP' : 'SIGCONT'));
  }

  stopAll(): void {
    for (const id of this.commands.keys()) this.stop(id);
  }
}
