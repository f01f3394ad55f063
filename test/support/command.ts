import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { cleanEnv, tempFolder, until } from '@convoke/testing';
import { execa } from 'execa';
import { atEnd } from './clean-up';
import { Client, TOKEN } from './client';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BIN = `${ROOT}dist/convoke.js`;

/** A working folder in which the built command is run as a user would run it, with no terminal unless it says so. */
export class Terminal {
  readonly folder: string;
  readonly env: NodeJS.ProcessEnv;

  constructor(files: Record<string, string | Buffer> = {}, env: NodeJS.ProcessEnv = {}) {
    this.folder = tempFolder(files);
    this.env = cleanEnv(env);
  }

  run(args: string[], { input = '', env = {} }: { input?: string; env?: NodeJS.ProcessEnv } = {}) {
    const child = execa(process.execPath, [BIN, ...args], {
      cwd: this.folder,
      env: { ...this.env, ...env },
      extendEnv: false,
      reject: false,
      input,
    });
    atEnd(() => (child.kill(), child));
    return child;
  }

  /** Runs the command on a pseudo-terminal. Keys go to `session.stdin`, and `shown` is all that it has printed. */
  runOnTty(args: string[], env: NodeJS.ProcessEnv = {}) {
    const words = [process.execPath, BIN, ...args].map((word) => `'${word.replaceAll("'", `'\\''`)}'`);
    const session = execa('script', ['-qec', `stty cols 200 rows 50; ${words.join(' ')}`, '/dev/null'], {
      cwd: this.folder,
      env: { ...this.env, ...env },
      extendEnv: false,
      reject: false,
    });
    atEnd(() => (session.kill(), session));
    let printed = '';
    session.stdout.on('data', (chunk: Buffer) => (printed += chunk.toString()));
    return { session, shown: () => printed };
  }

  async json<T>(...args: string[]): Promise<T> {
    return JSON.parse((await this.run([...args, '--json'])).stdout) as T;
  }

  ps = () => this.json<{ service: string; pid: number }[]>('ps');

  /** Starts `convoke serve`, and waits until it is ready. */
  async serve(args: string[] = [], env: NodeJS.ProcessEnv = {}) {
    this.env.CONVOKE_TOKEN = TOKEN;
    const server = this.run(['serve', '--listen', ':0', ...args], { env });
    const said: string[] = [];
    createInterface({ input: server.stderr }).on('line', (line) => said.push(line));
    const logs: string[] = [];
    createInterface({ input: server.stdout }).on('line', (line) => logs.push(line));
    const url = await until('it is ready', () => {
      if (server.exitCode !== null) throw new Error(said.join('\n'));
      return /ready at (\S+)\. /.exec(said.join('\n'))?.[1];
    });
    return { api: new Client(url), server, logs };
  }
}
