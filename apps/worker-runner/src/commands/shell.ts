import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname } from 'node:path';
import { durationMs, Problem, type Team } from '@convoke/contracts';
import { inScratchFolder } from '@convoke/git';
import { findSandbox, SANDBOX_EXEC, tieToThisProcess } from '@convoke/host';
import { Settings } from '@convoke/platform';
import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { bubblewrapArguments, mountPointOf, SANDBOX_PATH } from './bubblewrap';
import { Output } from './output';
import { seatbeltArguments } from './seatbelt';
import { watchUsage } from './usage';

const MAX_OUTPUT_MB = 64;
const MAX_COMMANDS_AT_ONCE = 32;
/** Without a sandbox, a process that has left its group can hold the output open for ever. */
const OUTPUT_GRACE_MS = 1000;
const SHELL = existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh';

/** Stops a fork bomb between two looks at a command's usage. It counts threads, so it is set far above `max_processes`. */
const THREADS_PER_PROCESS = 16;
const MIN_THREADS = 4096;

/** A further folder for a command, which finds its path in `variable`. */
export interface Mount {
  variable: string;
  path: string;
  writable?: boolean;
}

export interface Place {
  folder: string;
  mounts: Mount[];
  network: boolean;
  signal: AbortSignal;
}

export type Finished = { passed: boolean; output: string };
export type Launch = (command: string, place: Place) => Promise<Finished>;

/** Runs agents' commands. A command and all that it starts end with its call, and with this process. */
@Injectable()
export class Shell {
  private readonly slots = pLimit(MAX_COMMANDS_AT_ONCE);
  private program: string | undefined;

  constructor(private readonly settings: Settings) {}

  /** Throws, saying how to get one, if there is no sandbox and the team has not opted out. */
  async prepare({ sandbox }: Team): Promise<Launch> {
    const program = sandbox.run_commands_without_sandbox ? undefined : await this.findSandbox();
    return (command, place) => {
      if (command.includes('\0')) throw new Problem('invalid', 'A command cannot hold a NUL character.');
      return this.slots(() => this.launch(program, command, place, sandbox));
    };
  }

  private async launch(
    program: string | undefined,
    command: string,
    place: Place,
    limits: Team['sandbox'],
  ): Promise<Finished> {
    const { env: own, home } = this.settings;
    const contained = program !== undefined && program !== SANDBOX_EXEC;
    const threads = Math.max(MIN_THREADS, THREADS_PER_PROCESS * limits.max_processes);
    const shell = [
      SHELL,
      '-c',
      `exec 2>&1; ${contained ? `ulimit -u ${threads} 2>/dev/null; ` : ''}${command}`,
    ];
    const env = {
      PATH: contained ? SANDBOX_PATH : [dirname(process.execPath), own.PATH].join(delimiter),
      HOME: '/tmp',
      LANG: 'C.UTF-8',
      CI: 'true',
      ...Object.fromEntries(
        place.mounts.map((mount) => [mount.variable, contained ? mountPointOf(mount) : mount.path]),
      ),
    };
    if (!program) return execute(shell, env, place, limits);
    if (contained)
      return execute(
        [program, ...bubblewrapArguments(place, [home, homedir()]), ...shell],
        env,
        place,
        limits,
      );
    return inScratchFolder((scratch) =>
      execute(
        [program, ...seatbeltArguments(place, scratch), ...shell],
        { ...env, HOME: scratch, TMPDIR: scratch },
        place,
        limits,
      ),
    );
  }

  private async findSandbox(): Promise<string> {
    if (this.program) return this.program;
    const found = await findSandbox(this.settings.env);
    if ('missing' in found)
      throw new Problem(
        'forbidden',
        `The command was not run, because there is no sandbox: ${found.missing}`,
      );
    return (this.program = found.program);
  }
}

async function execute(
  [file = '', ...args]: string[],
  env: NodeJS.ProcessEnv,
  { folder: cwd, signal }: Place,
  limits: Team['sandbox'],
): Promise<Finished> {
  const { timeout } = limits;
  signal.throwIfAborted();
  const child = spawn(file, args, { cwd, env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  // bubblewrap sees to this itself.
  if (file === SHELL || file === SANDBOX_EXEC) tieToThisProcess(child, 'KILL');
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
  const over = new AbortController();
  void watchUsage(child.pid ?? 0, limits, kill, over.signal).catch(() => {});
  try {
    const [code, killedBy] = (await once(child, 'close')) as [number | null, string | null];
    const ending = stopped ?? (code === null ? `Killed by ${killedBy}.` : `Exit code ${code}.`);
    return { passed: code === 0 && !stopped, output: `${ending}\n${output.toString()}`.trimEnd() };
  } finally {
    clearTimeout(timer);
    over.abort();
    signal.removeEventListener('abort', abort);
  }
}
