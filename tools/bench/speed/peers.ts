import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cp, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import {
  cacheFolder,
  ensureProgram,
  freePort,
  stopChild,
  tieToThisProcess,
  type Program,
} from '@convoke/host';
import { execa } from 'execa';
import { TASK, type Contender } from './contender';
import { cpuMs } from './gauges';

const POSTGRES: Program = {
  label: 'PostgreSQL',
  binaries: ['postgres'],
  packages: { conda: 'postgresql', brew: 'postgresql' },
  advice: 'Install it or micromamba.',
};
const FOLDER = join(cacheFolder(process.env), 'peers');

type Store = { url: string; pid: number; stop(): Promise<void> };

/** The plain loop comes first, and LangGraph last. */
export async function startPeers(root: string, modelUrl: string): Promise<Contender[]> {
  await cp(join(root, 'tools/bench/peers'), FOLDER, { recursive: true });
  await execa('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd: FOLDER });
  return [
    await startPeer('plain loop', 'plain', modelUrl),
    await startPeer('OpenAI Agents JS', 'agents', modelUrl),
    await startPeer('LangGraph, Postgres', 'langgraph', modelUrl, await startPostgres()),
  ];
}

async function startPeer(name: string, file: string, modelUrl: string, store?: Store): Promise<Contender> {
  const child = fork(join(FOLDER, 'main.mjs'), [file, modelUrl, store?.url ?? ''], { env: {}, execArgv: [] });
  await once(child, 'message');
  const waiting = new Map<number, (answer: string) => void>();
  child.on('message', ({ id, answer }: { id: number; answer: string }) => waiting.get(id)?.(answer));
  return {
    name,
    run: () =>
      new Promise((resolve) => {
        const id = waiting.size;
        waiting.set(id, resolve);
        child.send({ id, task: TASK });
      }),
    cpuMs: () => ({ node: cpuMs(child.pid as number), ...(store && { postgres: cpuMs(store.pid) }) }),
    async stop() {
      await stopChild(child, 1000);
      await store?.stop();
    },
  };
}

/** On its default settings, under which a commit is synced, as Convoke's are. */
async function startPostgres(): Promise<Store> {
  const bin = dirname(await realpath(await ensureProgram(POSTGRES, process.env, console.error)));
  const folder = await mkdtemp(join(tmpdir(), 'convoke-postgres-'));
  const passwordFile = join(folder, 'password');
  const port = String(await freePort());
  // It refuses to run as root, so root gives it a namespace in which it is someone else.
  const disguise = process.getuid?.() === 0 ? ['unshare', '--map-user=65534', '--map-group=65534'] : [];
  const command = (name: string, ...args: string[]): [string, string[]] => {
    const [first, ...rest] = [...disguise, join(bin, name), '-D', join(folder, 'data'), ...args];
    return [first as string, rest];
  };
  const password = crypto.randomUUID();
  await writeFile(passwordFile, password);
  await execa(...command('initdb', '-U', 'bench', '-A', 'scram-sha-256', '--pwfile', passwordFile));
  const child = spawn(...command('postgres', '-h', '127.0.0.1', '-p', port, '-k', folder), {
    detached: true,
  });
  tieToThisProcess(child, 'TERM');
  await new Promise((resolve, reject) => {
    child.once('exit', () => reject(new Error('PostgreSQL did not start')));
    child.stderr.on('data', (text: Buffer) => text.includes('ready to accept') && resolve(null));
  });
  return {
    url: `postgres://bench:${password}@127.0.0.1:${port}/postgres`,
    pid: child.pid as number,
    async stop() {
      await stopChild(child, 5000);
      await rm(folder, { recursive: true, force: true });
    },
  };
}
