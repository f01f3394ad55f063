import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream';
import { BUBBLEWRAP, ensureProgram, tieToThisProcess } from '@convoke/host';
import type { RunningService, StartOptions } from '@convoke/platform';
import { outsidePorts, tempFolder } from '@convoke/testing';
import { BIN, ROOT } from './command';

/**
 * Starts the built runner in a network namespace that has nothing but its own loopback, and with an empty home in
 * place of the other services'. Relays let it reach Redis, S3 and the fakes of outside services, such as the model.
 */
export async function startIsolatedRunner({ env, logTo }: StartOptions): Promise<RunningService> {
  const stores = [env.REDIS_URL, env.S3_ENDPOINT].map((url) => Number(new URL(url as string).port));
  const sockets = tempFolder();
  const relays = [...new Set([...stores, ...outsidePorts])].map((port) =>
    createServer((socket) => {
      const onward = connect({ port, host: '127.0.0.1', noDelay: true });
      pipeline(socket, onward, socket, () => socket.destroy());
    }).listen(join(sockets, String(port))),
  );
  await Promise.all(relays.map((relay) => once(relay, 'listening')));

  const home = env.CONVOKE_HOME as string;
  const walls = ['--unshare-net', '--dev-bind', '/', '/', '--bind', tempFolder(), home];
  const command = [process.execPath, `${ROOT}test/support/isolated-runner.mjs`, sockets, BIN];
  const bwrap = await ensureProgram(BUBBLEWRAP, process.env, () => {});
  const child = spawn(bwrap, [...walls, ...command, 'service', 'worker-runner'], {
    cwd: home,
    env,
    detached: true,
  });
  tieToThisProcess(child, 'KILL');
  const closed = once(child, 'close').finally(() => relays.forEach((relay) => relay.close()));

  const said: string[] = [];
  createInterface({ input: child.stderr }).on('line', (line) => said.push(line));
  const { pid, url } = await new Promise<{ pid: number; url: string }>((resolve, reject) => {
    createInterface({ input: child.stdout }).on('line', (line) => {
      logTo?.write(`${line}\n`);
      if (line.includes('"msg":"Started"')) resolve(JSON.parse(line) as { pid: number; url: string });
    });
    void closed.then(() => reject(new Error(`The isolated runner ended: ${said.join('\n')}`)));
  });
  return {
    url,
    async stop() {
      if (child.exitCode === null) process.kill(pid, 'SIGTERM');
      await closed;
    },
  };
}
