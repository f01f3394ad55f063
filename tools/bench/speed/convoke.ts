import { spawn, type ChildProcess } from 'node:child_process';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasEnded, type RunView } from '@convoke/contracts';
import { stopChild, tieToThisProcess } from '@convoke/host';
import { execa } from 'execa';
import { Redis } from 'ioredis';
import { Pool } from 'undici';
import { TASK, type Contender } from './contender';
import { ownCpuMs } from './gauges';
import { WORKERS } from './model';

const TOKEN = crypto.randomUUID();

export interface Setup {
  root: string;
  modelUrl: string;
  runners?: number;
  env?: Record<string, string>;
  /** Laid over the fan-out team. */
  team?: object;
}

/** `convoke serve` on a new home: six processes, their supervisor, and a Redis that syncs every write. */
export class Convoke implements Contender {
  readonly name = 'Convoke';

  private constructor(
    private readonly home: string,
    private readonly server: ChildProcess,
    private readonly pool: Pool,
    readonly redis: Redis,
    readonly processes: { service: string; pid: number }[],
  ) {}

  static async start({ root, modelUrl, runners = 1, env, team }: Setup): Promise<Convoke> {
    const home = await mkdtemp(join(tmpdir(), 'convoke-bench-'));
    const { PATH, HOME, XDG_CACHE_HOME, BENCH_NODE_OPTIONS: NODE_OPTIONS } = process.env;
    const server = spawn(
      process.execPath,
      [join(root, 'dist/convoke.js'), 'serve', '--listen', ':0', '--runners', String(runners)],
      {
        cwd: home,
        env: { PATH, HOME, XDG_CACHE_HOME, NODE_OPTIONS, CONVOKE_HOME: home, CONVOKE_TOKEN: TOKEN, ...env },
        stdio: ['ignore', 'ignore', 'pipe'],
        detached: true,
      },
    );
    tieToThisProcess(server, 'TERM');
    await new Promise((resolve, reject) => {
      const said: string[] = [];
      server.once('close', () => reject(new Error(said.join('\n'))));
      createInterface(server.stderr).on('line', (line) =>
        line.includes('ready at') ? resolve(null) : said.push(line),
      );
    });
    const { url, redis_url, processes } = JSON.parse(await readFile(join(home, 'server.json'), 'utf8')) as {
      url: string;
      redis_url: string;
      processes: Convoke['processes'];
    };
    const convoke = new Convoke(home, server, new Pool(url), new Redis(redis_url), [
      ...processes,
      { service: 'supervisor', pid: server.pid as number },
    ]);
    await convoke.send('PUT', '/v1/teams/team', {
      name: 'team',
      agents: [{ name: 'lead', role: 'lead' }, ...WORKERS.map((name) => ({ name }))],
      models: { default_model: 'fake/bench', providers: { fake: { base_url: modelUrl } } },
      ...team,
    });
    return convoke;
  }

  async send<T>(method: string, path: string, json?: object): Promise<T> {
    const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
    const { statusCode, body } = await this.pool.request({
      method,
      path,
      headers,
      body: JSON.stringify(json),
    });
    if (statusCode >= 300) throw new Error(`${method} ${path}: ${statusCode} ${await body.text()}`);
    return (await body.json()) as T;
  }

  begin = (task = TASK, waitSeconds = 0) =>
    this.send<RunView>('POST', `/v1/runs?wait=${waitSeconds}`, { team: 'team', task });

  async run(task = TASK): Promise<string | null> {
    let run = await this.begin(task, 60);
    while (run.status === 'running') run = await this.send('GET', `/v1/runs/${run.id}?wait=60`);
    return hasEnded(run.status) ? (run.reason ?? run.answer) : `${run.status}: ${run.reason}`;
  }

  /** Until every finished run is archived. */
  async settle(): Promise<void> {
    while (await this.redis.exists('convoke:{p0}:retired')) await sleep(50);
  }

  cpuMs(): Record<string, number> {
    const byService: Record<string, number> = {};
    for (const { service, pid } of this.processes)
      byService[service] = (byService[service] ?? 0) + ownCpuMs(pid);
    return byService;
  }

  async redisBytes(): Promise<number> {
    return Number(/used_memory:(\d+)/.exec(await this.redis.info('memory'))?.[1]);
  }

  async countBlobs(): Promise<number> {
    // Folders vanish while they are listed, which `readdir` takes for an error.
    const find = ['blobs', '-ignore_readdir_race', '-type', 'f', '-printf', '.'];
    return (await execa('find', find, { cwd: this.home, reject: false })).stdout.length;
  }

  async stop(): Promise<void> {
    this.redis.disconnect();
    await this.pool.destroy();
    await stopChild(this.server, 30_000);
    await rm(this.home, { recursive: true, force: true });
  }
}
