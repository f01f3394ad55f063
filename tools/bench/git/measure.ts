// The model plays a script and answers at once, so the times are the runtime's alone.
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseEvent } from '@convoke/contracts';
import { latch, startFakeModel, type Script } from '@convoke/testing';
import { execa } from 'execa';
import { Client } from '../../../test/support/client';
import { delegate, shell } from '../../../test/support/plays';
import { median } from '../median';

const FOLDERS = 1000;
const FILES_IN_FOLDER = 20;
const COMMANDS = 25;
/** 1 GB in 8,192 files. */
const INSTALL = `for n in $(seq 64); do mkdir -p node_modules/p$n; head -c 16M /dev/urandom | split -b 128K - node_modules/p$n/; done`;

export interface Server {
  url: string;
  token: string;
  env: { CONVOKE_HOME: string };
}

function git(folder: string, ...args: string[]): void {
  const settings = ['user.name=Bench', 'user.email=bench@example.org', 'gc.auto=0'].flatMap((each) => [
    '-c',
    each,
  ]);
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null' };
  execFileSync('git', [...settings, ...args], { cwd: folder, env, stdio: 'ignore' });
}

function timed(work: () => void): number {
  const start = performance.now();
  work();
  return performance.now() - start;
}

export function makeRepository(folder: string): void {
  for (let module = 0; module < FOLDERS; module++) {
    const path = join(folder, `package-${module % 40}/module-${module}`);
    mkdirSync(path, { recursive: true });
    for (let file = 0; file < FILES_IN_FOLDER; file++)
      writeFileSync(join(path, `file-${file}.ts`), `export const value_${module}_${file} = 1;\n`.repeat(60));
  }
  git(folder, 'init');
  git(folder, 'add', '.');
  git(folder, 'commit', '--message', 'Add files');
  git(folder, 'repack', '-ad');
}

/** Clones a repository to `copy`, and then changes one file there again and again. */
export async function timeGit(repository: string, copy: string): Promise<{ clone: number; status: number }> {
  const clone = timed(() => git(repository, 'clone', '.', copy));
  // Until its files are older than its index, git reads them all.
  await sleep(1500);
  git(copy, 'status');
  const statuses = Array.from({ length: COMMANDS }, (_, n) => {
    writeFileSync(join(copy, 'changed.txt'), String(n));
    return timed(() => git(copy, 'status'));
  });
  rmSync(copy, { recursive: true });
  return { clone, status: median(statuses) };
}

/** Runs a team to its end, and returns its log. */
async function play({ url, token }: Server, team: object, script: Script) {
  const api = new Client(url, token);
  const model = await startFakeModel(script);
  const models = { default_model: 'fake/bench', providers: { fake: { base_url: model.url } } };
  await api.send('PUT', '/v1/teams/team', { name: 'team', models, ...team });
  const id = await api.start();
  const log = await (await api.fetch('GET', `/v1/runs/${id}/events`)).text();
  await model.stop();
  const events = [...log.matchAll(/^data: (.*)$/gm)].map(([, json = '']) => parseEvent(json));
  const fault = events.find(({ type, data }) => type === 'tool.finished' && data.outcome !== 'ok');
  const run = await api.run(id);
  if (fault || run.status !== 'completed') throw new Error(JSON.stringify(fault ?? run));
  return events;
}

/** `start` is from the request to the run's start, and `first` from then to the result of its first command. */
export async function timeCommands(server: Server, path: string) {
  const commands = Array.from({ length: 1 + COMMANDS }, (_, n) =>
    shell(`echo ${n} > changed.txt; echo ${n}`),
  );
  const team = { agents: [{ name: 'solo', allowed_tools: ['run_command'] }], repository: { path } };
  const events = await play(server, team, { solo: [...commands, 'Done.'] });
  const timesOf = (wanted: string) =>
    events.flatMap(({ type, at }) => (type === wanted ? [Date.parse(at)] : []));
  const [[requested = 0], [started = 0]] = [timesOf('run.requested'), timesOf('run.started')];
  const [begun, ended] = [timesOf('tool.started'), timesOf('tool.finished')];
  return {
    start: started - requested,
    first: (ended[0] as number) - started,
    command: median(ended.map((at, index) => at - (begun[index] as number)).slice(1)),
  };
}

/** Megabytes in Convoke's home while this many agents each have a sandbox, and have read all their dependencies. */
export async function measureDisk(server: Server, count: number): Promise<number> {
  const names = Array.from({ length: count }, (_, n) => `agent${n}`);
  const measured = latch();
  let [waiting, megabytes] = [0, 0];
  const finish = async () => {
    if (++waiting === count) {
      const { stdout } = await execa('du', ['-sm', server.env.CONVOKE_HOME], { reject: false });
      megabytes = Number.parseInt(stdout);
      measured.open();
    }
    await measured.opened;
    return 'Done.';
  };
  const work = [
    shell('test $(cat node_modules/*/* | wc -c) = $((2 ** 30)) && touch node_modules/.cache'),
    finish,
  ];
  const agents = [
    { name: 'lead', role: 'lead' },
    ...names.map((name) => ({ name, allowed_tools: ['run_command'] })),
  ];
  await play(
    server,
    { agents, setup: INSTALL },
    {
      lead: [names.map((name) => delegate(name)), 'Done.'],
      ...Object.fromEntries(names.map((name) => [name, work])),
    },
  );
  return megabytes;
}
