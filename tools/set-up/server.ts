import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { bareEnv, BIN } from './program';

export interface Server {
  url: string;
  token: string;
  env: { CONVOKE_HOME: string };
}

/** Lends `work` a `convoke serve` on a fresh home, with no setting of the user's. */
export async function withServer<T>(
  args: string[],
  work: (server: Server) => Promise<T>,
  extraEnv: Record<string, string> = {},
): Promise<T> {
  const home = await mkdtemp(join(tmpdir(), 'convoke-'));
  const env = { ...bareEnv, CONVOKE_HOME: home, CONVOKE_TOKEN: crypto.randomUUID(), ...extraEnv };
  const server = execa(process.execPath, [BIN, 'serve', '--listen', ':0', ...args], {
    env,
    extendEnv: false,
    stdout: 'ignore',
    reject: false,
  });
  try {
    for await (const line of createInterface({ input: server.stderr })) {
      const url = /ready at (\S+)\. /.exec(line)?.[1];
      if (url) return await work({ url, token: env.CONVOKE_TOKEN, env });
    }
    throw new Error((await server).stderr);
  } finally {
    server.kill();
    await server;
    await rm(home, { recursive: true, force: true });
  }
}
