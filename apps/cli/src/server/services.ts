import { get, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { messageOf, Problem, type ServiceName } from '@convoke/contracts';
import { BUBBLEWRAP, ensureProgram, freePort, REDIS, type RedisServer } from '@convoke/host';
import type { RunningService, StartOptions } from '@convoke/platform';
import type { Home } from '../home';
import { entry } from '../version';

const READY_TIMEOUT_MS = 60_000;

type Say = (news: string) => void;

/** What services need to find each other, with the home's own secrets for any that the user has not set. */
export function serviceEnv(home: Home, extra: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const { CONVOKE_TOKEN: token, CONVOKE_SECRET_KEY: key } = process.env;
  return {
    ...process.env,
    CONVOKE_HOME: home.path,
    CONVOKE_TOKEN: token || home.secret('token'),
    CONVOKE_SECRET_KEY: key || home.secret('secret-key'),
    ...extra,
  };
}

/** Services that start together serve metrics on consecutive ports, from the one that the user has named. */
export function withMetricsPort(env: NodeJS.ProcessEnv, position: number): NodeJS.ProcessEnv {
  const next = (port: string) => String(Number(port) && Number(port) + position);
  return { ...env, CONVOKE_METRICS_LISTEN: env.CONVOKE_METRICS_LISTEN?.trim().replace(/\d+$/, next) };
}

/** Returns what starts the home's own Redis, always on one port; nothing if the user has named theirs. */
export async function ownRedis(home: Home, say: Say): Promise<(() => Promise<RedisServer>) | undefined> {
  if (process.env.REDIS_URL) return undefined;
  const options = {
    binary: await ensureProgram(REDIS, process.env, say),
    folder: home.at('redis'),
    port: await freePort(),
    password: home.secret('redis-password'),
  };
  // This loads the stores' clients, which a command that only asks a server does not need.
  const { startHomeRedis } = await import('./home-redis');
  return () => startHomeRedis(home, options, serviceEnv(home), say);
}

/** Work that needs no command can go on without a sandbox, so its lack is only a warning here. */
export async function fetchSandbox(say: Say): Promise<void> {
  if (process.platform === 'darwin') return;
  await ensureProgram(BUBBLEWRAP, process.env, say).catch((error: unknown) =>
    say(`Agents' commands will be refused. ${messageOf(error)}`),
  );
}

export const loadService = (name: ServiceName) =>
  import(pathToFileURL(join(entry(), '../services', `${name}.js`)).href) as Promise<{
    start: (options: StartOptions) => Promise<RunningService>;
  }>;

/** Starts services in this process. If one cannot start, none is left running. */
export async function startInProcess(
  names: readonly ServiceName[],
  options: StartOptions,
): Promise<{ url: string; stop(): Promise<void> }> {
  const sharesPort = names.filter((name) => name !== 'gateway').slice(1);
  const starts = await Promise.allSettled(
    names.map(async (name, position) => {
      const { start } = await loadService(name);
      return start({
        ...options,
        env: {
          ...withMetricsPort(options.env, position),
          ...(sharesPort.some((each) => each === name) && { CONVOKE_HEALTH_LISTEN: '' }),
        },
      });
    }),
  );
  const running = starts.flatMap((start) => (start.status === 'fulfilled' ? [start.value] : []));
  const stop = async () => void (await Promise.all(running.map((service) => service.stop())));
  const failed = starts.find((start) => start.status === 'rejected');
  if (!failed) return { url: running[Math.max(0, names.indexOf('gateway'))]?.url ?? '', stop };
  await stop();
  throw failed.reason;
}

export async function untilReady(url: string): Promise<void> {
  let report = 'no answer';
  for (const deadline = Date.now() + READY_TIMEOUT_MS; Date.now() < deadline; await sleep(50)) {
    // Not `fetch`, whose first request is slow.
    const response = await new Promise<IncomingMessage | undefined>((resolve) =>
      get(`${url}/readyz`, { agent: false, timeout: READY_TIMEOUT_MS }, resolve)
        .on('timeout', () => resolve(undefined))
        .on('error', () => resolve(undefined)),
    );
    if (response?.statusCode === 200) return void response.resume();
    if (response) report = JSON.stringify(((await json(response)) as { error: unknown }).error);
  }
  throw new Problem('unavailable', `Convoke did not become ready: ${report}. Its log has the cause.`);
}

/** What a process that was started by another tells it. */
export type Report = { url: string } | { news: string } | { problem: string };

export const report = (message: Report) =>
  new Promise<void>((resolve) =>
    process.connected && process.send ? process.send(message, () => resolve()) : resolve(),
  );

export const untilSignalled = () =>
  new Promise<void>((resolve) =>
    ['SIGINT', 'SIGTERM', 'SIGHUP'].forEach((signal) => process.on(signal, () => resolve())),
  );
