import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname } from 'node:path';
import { durationMs, Problem, type Team } from '@convoke/contracts';
import { findSandbox, tieToThisProcess } from '@convoke/host';
import { Settings } from '@convoke/platform';
import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { bubblewrapArguments, SANDBOX_PATH } from './bubblewrap';
import { Output } from './output';

const MAX_OUTPUT_MB = 64;
const MAX_COMMANDS_AT_ONCE = 32;
/** Without a sandbox, a process that has left its group can hold the output open for ever. */
const OUTPUT_GRACE_MS = 1000;
const SHELL = existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh';

export type Launch = (
  command: string,
  folder: string,
  signal: AbortSignal,
) => Promise<{ passed: boolean; output: string }>;

/** Runs agents' commands. A command and all that it starts end with its call, and with this process. */
@Injectable()
export class Shell {
  private readonly slots = pLimit(MAX_COMMANDS_AT_ONCE);
  private bwrap: string | undefined;

  constructor(private readonly settings: Settings) {}

  /** Throws, saying how to get one, if there is no sandbox and the team has not opted out. */
  async prepare({ sandbox }: Team): Promise<Launch> {
    const { env, home } = this.settings;
    const bwrap = sandbox.run_commands_without_sandbox ? undefined : await this.findBwrap();
    return (command, folder, signal) => {
      if (command.includes('\0')) throw new Problem('invalid', 'A command cannot hold a NUL character.');
      const shell = [SHELL, '-c', `exec 2>&1; ${command}`];
      const argv = bwrap ? [bwrap, ...bubblewrapArguments(folder, [home, homedir()]), ...shell] : shell;
      const PATH = bwrap ? SANDBOX_PATH : [dirname(process.execPath), env.PATH].join(delimiter);
      return this.slots(() =>
        execute(
          argv,
          { cwd: folder, env: { PATH, HOME: '/tmp', LANG: 'C.UTF-8', CI: 'true' } },
          sandbox.timeout,
          signal,
        ),
      );
    };
  }

  private async findBwrap(): Promise<string> {
    if (this.bwrap) return this.bwrap;
    const found = await findSandbox(this.settings.env);
    if ('missing' in found)
      throw new Problem(
        'forbidden',
        `The command was not run, because there is no sandbox: ${found.missing}`,
      );
    return (this.bwrap = found.bwrap);
  }
}

async function execute(
  [file = '', ...args]: string[],
  place: { cwd: string; env: NodeJS.ProcessEnv },
  timeout: string,
  signal: AbortSignal,
) {
  signal.throwIfAborted();
  const child = spawn(file, args, { ...place, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  // bubblewrap sees to this itself.
  if (file === SHELL) tieToThisProcess(child, 'KILL');
  const output = new Output();
  let stopped: string | undefined;
  const kill = (why?: string) => {
    stopped ??= why;
    try {
      process.kill(-(child.pid as number), 'SIGKILL');
    } catch {
      // Nothing of its group is left.
    }
  };
  const abort = () => kill('Stopped.');
  const timer = setTimeout(kill, durationMs(timeout), `Stopped after ${timeout} (sandbox.timeout).`);
  signal.addEventListener('abort', abort);
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk: Buffer) => {
      output.add(chunk);
      if (output.bytes > MAX_OUTPUT_MB * 2 ** 20) kill(`Stopped after ${MAX_OUTPUT_MB} MB of output.`);
    });
    child.once('exit', () => setTimeout(() => stream.destroy(), OUTPUT_GRACE_MS).unref());
  }
  child.once('exit', () => kill());
  try {
    const [code, killedBy] = (await once(child, 'close')) as [number | null, string | null];
    const ending = stopped ?? (code === null ? `Killed by ${killedBy}.` : `Exit code ${code}.`);
    return { passed: code === 0 && !stopped, output: `${ending}\n${output.toString()}`.trimEnd() };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
  }
}
