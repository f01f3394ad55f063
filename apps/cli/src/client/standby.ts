import { spawn, type ChildProcess } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { defaultHomePath, SERVER_RECORD } from '../home-paths';
import { entry } from '../version';

/** These need a server unless their input is bad. */
const COMMANDS = ['run', 'auto', 'chat', 'resume'];
/** With these a command needs no server, or has its home elsewhere. */
const EXCEPTIONS = /^--?(h|help|workdir)(=|$)/;

let standby: ChildProcess | undefined;

/** A process that loads the embedded server's code. It takes no lock, port or file until it is sent a `StartOrder`. */
export const spawnEmbedded = (output: number | 'ignore'): ChildProcess =>
  spawn(process.execPath, [join(entry(), '../embedded.js')], {
    detached: true,
    stdio: ['ignore', output, output, 'ipc'],
  });

/** A guess from the bare arguments. A wrong one, either way, costs only time. */
export function startStandbyFor(args: string[]): void {
  if (!COMMANDS.includes(args[0] ?? '') || args.some((arg) => EXCEPTIONS.test(arg))) return;
  if (process.env.CONVOKE_URL || existsSync(join(defaultHomePath(), SERVER_RECORD))) return;
  standby = spawnEmbedded('ignore').on('error', () => {});
  standby.unref();
  standby.channel?.unref();
  process.once('exit', dismissStandby);
}

export function takeStandby(): ChildProcess | undefined {
  const child = standby?.connected ? standby : undefined;
  standby = undefined;
  child?.ref();
  child?.channel?.ref();
  return child;
}

export function dismissStandby(): void {
  standby?.kill('SIGKILL');
  standby = undefined;
}
