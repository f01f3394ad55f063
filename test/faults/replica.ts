import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ServiceName } from '@convoke/contracts';
import { hasExited } from '@convoke/host';

/** As long as `convoke serve` gives a service to stop. */
const STOP_PATIENCE_MS = 15_000;
const START_AGAIN_MS = 300;
const MAX_STARTS = 50;

export interface ReplicaOptions {
  /** The built command. */
  bin: string;
  name: string;
  services: readonly ServiceName[];
  env: NodeJS.ProcessEnv;
  logFile: string;
  /** Hears of each end that the test did not ask for. */
  onDeath(news: string): void;
}

/** One `convoke service` process, through all its lives. */
export class Replica {
  /** Where it listens, while it does. */
  url: string | undefined;
  private child: ChildProcess | undefined;
  private doomed = false;
  private retired = false;

  constructor(readonly options: ReplicaOptions) {}

  /** A service refuses to start while a store is away, so this tries again, as a supervisor does. */
  async start(): Promise<void> {
    for (let starts = 1; !this.retired && !(await this.spawn()); starts++) {
      if (starts === MAX_STARTS)
        throw new Error(`${this.options.name} does not start: ${this.options.logFile}`);
      await sleep(START_AGAIN_MS);
    }
  }

  /** Starts it to die at a crash point. `died` resolves to the signal that ended it. */
  async startDoomed(point: string): Promise<{ died: Promise<unknown> }> {
    const started = this.spawn({ CONVOKE_CRASH_AT: point });
    this.doomed = true;
    const died = once(this.child as ChildProcess, 'exit').then(([, signal]) => signal as unknown);
    await started;
    return { died };
  }

  kill(): Promise<unknown> {
    return this.end('SIGKILL');
  }

  /** Asks it to hand its work over. */
  async stop(): Promise<void> {
    const late = setTimeout(() => this.child?.kill('SIGKILL'), STOP_PATIENCE_MS);
    const outcome = await this.end('SIGTERM');
    clearTimeout(late);
    if (outcome !== 0)
      this.options.onDeath(`${this.options.name} was asked to stop, and ended with ${outcome}`);
  }

  async pause(ms: number): Promise<void> {
    this.child?.kill('SIGSTOP');
    await sleep(ms);
    this.child?.kill('SIGCONT');
  }

  /** Ends it for good. */
  retire(): Promise<unknown> {
    this.retired = true;
    return this.kill();
  }

  private async end(signal: NodeJS.Signals): Promise<number | string | null> {
    const { child } = this;
    if (!child || hasExited(child)) return 0;
    this.doomed = true;
    child.kill(signal);
    await once(child, 'exit');
    return child.exitCode ?? child.signalCode;
  }

  /** Resolves to whether it has started. It stops by itself if this process dies. */
  private spawn(extraEnv: NodeJS.ProcessEnv = {}): Promise<boolean> {
    const { bin, name, services, env, logFile } = this.options;
    const log = openSync(logFile, 'a');
    const child = (this.child = spawn(process.execPath, [bin, 'service', ...services], {
      env: { ...env, ...extraEnv },
      stdio: ['ignore', log, log, 'ipc'],
    }));
    closeSync(log);
    this.doomed = false;
    return new Promise((resolve) => {
      child.on('message', ({ url }: { url?: string }) => url && ((this.url = url), resolve(true)));
      child.once('exit', (code, signal) => {
        if (this.url && !this.doomed) this.options.onDeath(`${name} ended by itself with ${code ?? signal}`);
        this.url = undefined;
        resolve(false);
      });
    });
  }
}
