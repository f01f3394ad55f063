import { mkdir } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Problem, type FileEntry, type Team } from '@convoke/contracts';
import { packagePath } from '@convoke/host';
import { execa } from 'execa';
import { Command, type Finished } from './command';
import { Connection } from './connection';
import type { Exits } from './exits';
import { Folder } from './folder';
import type { Isolation, Mount, Plan } from './isolation/isolation';
import type { Egress } from './network/egress';
import { removeFolder } from './remove-folder';
import { watchUsage } from './usage';

/** Stops a fork bomb between two looks at the usage. It counts threads, so it is set far above `max_processes`. */
const THREADS_PER_PROCESS = 16;
const MIN_THREADS = 4096;
/** A server that the machine starts on its loopback is seen this much later by a command that is running. */
const FORWARD_EVERY_MS = 500;

/** Without these, package managers try for minutes to reach a network that is not there. */
const OFFLINE_ENV = {
  npm_config_fetch_retries: '0',
  npm_config_update_notifier: 'false',
  PIP_RETRIES: '0',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
  UV_OFFLINE: '1',
  CARGO_NET_OFFLINE: 'true',
};

/** What `setup` left: `folder` holds a workspace with nothing but `paths`, and a home with its package caches. */
export interface Layer {
  folder: string;
  paths: string[];
}

export interface SandboxOptions extends Omit<Plan, 'layer'> {
  isolation: Isolation;
  limits: Pick<Team['sandbox'], 'memory_mb' | 'max_processes'>;
  env: Record<string, string>;
  layer?: Layer;
  exits?: Exits;
  egress?: Egress;
  /** Files of the workspace that its commands do not get. */
  isHidden: (path: string) => boolean;
  /** Puts files into the workspace before any command can, and returns them. */
  fill?: (workspace: string) => Promise<Map<string, FileEntry>>;
}

export interface RunOptions {
  signal: AbortSignal;
  timeout: { ms: number; ending: string };
  onOutput?: (chunk: Buffer) => void;
}

interface StartOptions extends Pick<RunOptions, 'onOutput'> {
  background: boolean;
  onChannel?: boolean;
  env?: Record<string, string>;
}

/** Where a mount is, as commands see it. */
export const pathInside = ({ contained }: Isolation, { path, at }: Mount): string => (contained ? at : path);

/** A folder, a home and a network that a series of commands share. They all end with it, and with this process. */
export class Sandbox {
  readonly folder: Folder;
  /** As its commands see it. */
  readonly home: string;
  /** On its loopback, by the name of each exit. */
  ports: Record<string, number> = {};
  private readonly connection: Connection;
  private readonly commands = new Map<number, Command>();
  private readonly env: Record<string, string>;
  private started = 0;
  private hasForwards = false;
  private watching: AbortController | undefined;

  private constructor(
    private readonly options: SandboxOptions,
    { command, workspace, home, tmp, env = options.machine.env }: Awaited<ReturnType<Isolation['prepare']>>,
  ) {
    const { folder, machine, network, egress } = options;
    const exits = { ...options.exits, ...egress?.exits };
    const cwd = join(folder, 'workspace');
    const nameServer = egress?.nameServer(() => this.forwardPorts(FORWARD_EVERY_MS));
    this.connection = new Connection(command, { cwd, env: { TMPDIR: tmp }, exits, nameServer }, (report) =>
      this.commands.get(report.id)?.take(report),
    );
    void this.connection.ended.then(() => {
      this.watching?.abort();
      egress?.close();
      for (const each of this.commands.values()) each.end('The sandbox has ended.');
    });
    this.folder = new Folder(this.connection, {
      isHidden: options.isHidden,
      isCheckout: options.fill !== undefined,
    });
    this.home = home;
    const base = {
      LANG: 'C.UTF-8',
      ...(options.isolation.contained ? !network && OFFLINE_ENV : machine.networkEnv),
      ...env,
      PATH: [`${workspace}/.venv/bin`, env.PATH].join(delimiter),
      HOME: home,
      TMPDIR: tmp,
      CI: 'true',
      ...options.env,
    };
    this.env = { ...base, ...egress?.envOver(base) };
  }

  static async open(options: SandboxOptions): Promise<Sandbox> {
    const { folder, isolation, layer } = options;
    let sandbox: Sandbox | undefined;
    try {
      for (const name of ['workspace', 'home', 'tmp'])
        await mkdir(join(folder, name), { recursive: true, mode: 0o700 });
      if (layer && !isolation.sharesLayers)
        for (const name of ['workspace', 'home'])
          await copyInto(join(layer.folder, name), join(folder, name));
      const plan = { ...options, layer: isolation.sharesLayers ? layer?.folder : undefined };
      const [filled, places] = await Promise.all([
        options.fill?.(join(folder, 'workspace')),
        isolation.prepare(options.egress?.equip(plan) ?? plan, packagePath('dist/supervisor.mjs')),
      ]);
      sandbox = new Sandbox(options, places);
      await sandbox.folder.track(filled ?? new Map<string, FileEntry>(), layer?.paths ?? []);
      sandbox.ports = await sandbox.connection.ports;
      return sandbox;
    } catch (error) {
      await (sandbox ? sandbox.close() : removeFolder(folder));
      throw error;
    }
  }

  get isOpen(): boolean {
    return this.connection.isOpen;
  }

  /** Runs a command to its end. All that it has started ends with it. */
  async run(
    script: string,
    { signal, timeout, onOutput }: RunOptions,
  ): Promise<Finished & { hadStrays: boolean }> {
    signal.throwIfAborted();
    const command = await this.start(script, { background: false, onOutput });
    const abort = () => command.stop('Stopped.');
    const timer = setTimeout(() => command.stop(timeout.ending), timeout.ms);
    signal.addEventListener('abort', abort);
    if (signal.aborted) abort();
    await command.ended;
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
    this.forget(command);
    const { passed, ending, hadStrays } = command;
    return { passed, hadStrays, output: `${ending}\n${command.takeOutput()}`.trimEnd() };
  }

  /** What such a command starts lives until it is stopped, even if the command itself has ended. */
  startInBackground(script: string, onOutput?: RunOptions['onOutput']): Promise<Command> {
    return this.start(script, { background: true, onOutput });
  }

  /** Starts the one program that the runner talks to. `channel` is its standard input and output. */
  async startOnChannel(
    script: string,
    env: Record<string, string>,
  ): Promise<{ command: Command; channel: Duplex }> {
    const command = await this.start(script, { background: true, onChannel: true, env });
    return { command, channel: this.connection.channel };
  }

  /** A line for each host that its commands were refused since the last call. */
  takeRefusals(): string[] {
    return this.options.egress?.takeRefusals() ?? [];
  }

  async freeze(frozen: boolean): Promise<void> {
    await this.connection.ask('freeze', { frozen });
  }

  /** For a command that is stopped, and of no more interest. */
  forget(command: Command): void {
    for (const [id, each] of this.commands) if (each === command) this.commands.delete(id);
    if (this.commands.size > 0) return;
    this.watching?.abort();
    this.watching = undefined;
  }

  /** Ends all its processes. Its folder is then the caller's to read and to remove. */
  stop(): Promise<void> {
    return this.connection.close();
  }

  async close(): Promise<void> {
    await this.stop();
    await removeFolder(this.options.folder);
  }

  private async start(text: string, { onOutput, ...how }: StartOptions): Promise<Command> {
    if (text.includes('\0')) throw new Problem('invalid', 'A command cannot hold a NUL character.');
    const { connection, options } = this;
    await this.forwardPorts(0);
    const id = ++this.started;
    const command = new Command(() => void connection.ask('stop', { id }).catch(() => {}));
    if (onOutput) command.on('output', onOutput);
    this.commands.set(id, command);
    const threads = Math.max(MIN_THREADS, THREADS_PER_PROCESS * options.limits.max_processes);
    const script = options.isolation.contained ? `ulimit -u ${threads} 2>/dev/null; ${text}` : text;
    await connection.ask('start', { ...how, id, script, env: { ...this.env, ...how.env } });
    if (!this.watching) {
      const stopAll = (why: string) => this.commands.forEach((each) => each.stop(why));
      this.watching = new AbortController();
      void watchUsage(connection.pid, options.limits, stopAll, this.watching.signal).catch(() => {});
      if (options.egress) void this.keepForwarding(this.watching.signal).catch(() => {});
    }
    return command;
  }

  private async forwardPorts(maxAgeMs: number): Promise<void> {
    const forwards = (await this.options.egress?.forwards(maxAgeMs)) ?? [];
    if (forwards.length === 0 && !this.hasForwards) return;
    this.hasForwards = forwards.length > 0;
    await this.connection.ask('forward', { forwards });
  }

  private async keepForwarding(signal: AbortSignal): Promise<void> {
    while (this.isOpen) {
      await sleep(FORWARD_EVERY_MS, null, { signal });
      await this.forwardPorts(FORWARD_EVERY_MS).catch(() => {});
    }
  }
}

/** Where the file system can, the copy shares its blocks with the original. */
export async function copyInto(from: string, to: string): Promise<void> {
  const sharing = process.platform === 'darwin' ? '-c' : '--reflink=auto';
  await execa('/bin/sh', ['-c', `command -p cp -a ${sharing} "$0/." "$1"`, from, to]);
}
