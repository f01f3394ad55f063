import { spawn, type ChildProcess } from 'node:child_process';
import { mkdir } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { Problem } from '@convoke/contracts';
import { stopChild, tieToThisProcess } from './children';
import type { Program } from './programs';

const STOP_PATIENCE_MS = 10_000;

export const REDIS: Program = {
  label: 'Redis',
  binaries: ['valkey-server', 'redis-server'],
  packages: { conda: 'valkey-server', apt: 'redis-server', brew: 'valkey' },
  advice: 'Install it (`sudo apt install redis-server` or `brew install valkey`), or set REDIS_URL.',
};

export interface RedisOptions {
  binary: string;
  folder: string;
  port: number;
  password: string;
}

export interface RedisServer {
  url: string;
  child: ChildProcess;
  stop(): Promise<void>;
}

/** Starts a Redis on loopback that loses nothing that it has acknowledged, and that ends with this process. */
export async function startRedis({ binary, folder, port, password }: RedisOptions): Promise<RedisServer> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  // In a group of its own, so that Ctrl-C does not stop it under services that are still handing over.
  const child = spawn(binary, ['-'], { cwd: folder, detached: true, env: { LC_ALL: 'C' } });
  tieToThisProcess(child, 'TERM');
  // Read from standard input, so that the password is in no file and no process list.
  const config = [
    'bind 127.0.0.1',
    `port ${port}`,
    `requirepass ${password}`,
    'appendonly yes',
    'appendfsync always',
    'maxmemory-policy noeviction',
    'save ""',
  ];
  child.stdin.on('error', () => {}).end(config.join('\n'));

  await new Promise<void>((resolve, reject) => {
    let lastWords = '';
    const fail = (cause: string) =>
      reject(
        new Problem(
          'unavailable',
          `Redis (${binary}) did not start in ${folder}: ${cause}. Mend that, or set REDIS_URL.`,
        ),
      );
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        lastWords = line;
        if (line.includes('Ready to accept connections')) resolve();
      });
    }
    child.once('error', (error) => fail(error.message)).once('close', () => fail(lastWords));
  });
  return {
    url: `redis://:${password}@127.0.0.1:${port}`,
    child,
    stop: () => stopChild(child, STOP_PATIENCE_MS),
  };
}
