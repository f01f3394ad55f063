import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Bus } from '@convoke/bus';
import { networkOf, Problem, type EventData, type Network } from '@convoke/contracts';
import { isInTaskFolder } from '@convoke/domain/workspaces';
import { Secrets, Settings } from '@convoke/platform';
import { copyInto, type Finished } from '@convoke/sandbox';
import type { Files } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Folders } from '../folders/folders';
import { Sandboxes, type Circumstances } from './sandboxes';
import { SetupCache, type Installed } from './setup-cache';
import { describeFailure } from './setup-failure';
import { digestOf, setupKey } from './setup-key';
import { endOf, SetupReport } from './setup-report';
import { Shell, timeoutOf } from './shell';

/** On the same files, a setup that has failed is not tried again for this long. */
const FAILURE_TTL_MS = 2 * 60_000;

type SetupEvent = 'setup.started' | 'setup.output' | 'setup.finished';

/** Runs a team's `setup` once for each state of its manifests. */
@Injectable()
export class Setups {
  private readonly cache: SetupCache;
  private readonly running = new Map<string, Promise<unknown>>();
  private readonly failures = new LRUCache<string, Problem>({ max: 1000, ttl: FAILURE_TTL_MS });
  /** By run and team: the key of the last setup that worked. */
  private readonly latest = new LRUCache<string, string>({ max: 1000 });

  constructor(
    private readonly bus: Bus,
    private readonly shell: Shell,
    private readonly folders: Folders,
    private readonly sandboxes: Sandboxes,
    private readonly secrets: Secrets,
    settings: Settings,
  ) {
    this.cache = new SetupCache(join(settings.home, 'setups'));
  }

  /** What setup has made for these files, if it has already run. */
  async cached(files: Files, circumstances: Circumstances): Promise<Installed | undefined> {
    return circumstances.team.setup ? this.cache.get(await this.keyOf(files, circumstances)) : undefined;
  }

  /** What it made for the run's files as they last were. */
  async earlier({ run, team }: Circumstances): Promise<Installed | undefined> {
    const key = this.latest.get(`${run.id} ${team.name}`);
    return key === undefined ? undefined : this.cache.get(key);
  }

  /** Undefined if the team has no setup. If that fails, throws a problem with its last lines. */
  async install(files: Files, circumstances: Circumstances): Promise<Installed | undefined> {
    const { run, team, signal } = circumstances;
    if (!team.setup) return undefined;
    const key = await this.keyOf(files, circumstances);
    // Whoever began it may be cancelled, or fail. Then the next tries for itself.
    while (this.running.has(key)) {
      await this.running.get(key)?.catch(() => {});
      signal.throwIfAborted();
    }
    const installing = this.getOrBuild(key, files, circumstances).finally(() => this.running.delete(key));
    this.running.set(key, installing);
    const installed = await installing;
    this.latest.set(`${run.id} ${team.name}`, key);
    return installed;
  }

  private async keyOf(files: Files, { run, team }: Circumstances): Promise<string> {
    return setupKey(run, team, files.tree, (await this.shell.basisFor(team)).machine.env.PATH);
  }

  private async getOrBuild(key: string, files: Files, circumstances: Circumstances): Promise<Installed> {
    const cached = await this.cache.get(key);
    if (cached) return cached;
    const { run, team, signal } = circumstances;
    const network = networkOf(circumstances.network, team.sandbox.setup_network);
    const attempt = [run.id, key, network, digestOf(files.tree, (path) => !isInTaskFolder(path))].join();
    const failure = this.failures.get(attempt);
    if (failure) throw failure;

    const path = this.folders.fresh();
    // With the package caches of the last one, only what is new is fetched.
    const earlier = await this.earlier(circumstances);
    await mkdir(join(path, 'home'), { recursive: true, mode: 0o700 });
    if (earlier) await copyInto(join(earlier.folder, 'home'), join(path, 'home'));
    const { sandbox } = await this.sandboxes.open(
      files,
      { ...circumstances, network, skills: [], isSetup: true },
      { path },
    );
    try {
      const { passed, output } = await this.reporting(
        circumstances,
        async (onOutput) => {
          const ended = await sandbox.run(team.setup as string, {
            signal,
            timeout: timeoutOf(team),
            onOutput,
          });
          return { ...ended, output: [ended.output, ...sandbox.takeRefusals()].join('\n') };
        },
        network,
      );
      signal.throwIfAborted();
      await sandbox.stop();
      const owner = team.workspace.scope === 'shared' ? 'team' : run.memory_key;
      if (passed) return await this.cache.add(key, path, files.tree, output, owner);
      this.bus.outages.requireRoom();
      const problem = new Problem('invalid', `The team's setup, \`${team.setup}\`, failed.\n${output}`);
      this.failures.set(attempt, problem);
      throw problem;
    } finally {
      await sandbox.close();
    }
  }

  /** Puts setup's start, its output and its end in the run's log. Returns its last lines, with advice if it failed. */
  private async reporting(
    { run, team, signal }: Circumstances,
    work: (onOutput: (chunk: Buffer) => void) => Promise<Finished>,
    network: Network,
  ): Promise<Finished> {
    const redact = (text: string) => this.secrets.redact(text);
    const command = redact(team.setup as string);
    let logging: Promise<unknown> = Promise.resolve();
    const log = <T extends SetupEvent>(type: T, data: EventData<T>) => {
      // What only shows progress is not worth failing for.
      const emit = () => this.bus.transact(run.id, (change) => void change.emit(type, data)).catch(() => {});
      if (!signal.aborted) logging = logging.then(emit);
    };
    const startMs = Date.now();
    log('setup.started', { command });
    const report = new SetupReport(redact, (text) => log('setup.output', { text }));
    const { passed, output: whole } = await work((chunk) => report.add(chunk)).finally(() => report.end());
    const output = passed ? endOf(redact(whole)) : describeFailure(redact(whole), team, network);
    log('setup.finished', {
      command,
      passed,
      seconds: Math.round((Date.now() - startMs) / 100) / 10,
      output,
    });
    await logging;
    return { passed, output };
  }
}
