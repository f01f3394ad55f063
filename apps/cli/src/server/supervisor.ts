import { spawn, type ChildProcess } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, Problem, SERVICES, type ServiceName } from '@convoke/contracts';
import { hasExited, stopChild, type RedisServer } from '@convoke/host';
import { signInLink } from '../client/connection';
import type { Home } from '../home';
import { say } from '../terminal/output';
import { entry } from '../version';
import { Registration, runningServer } from './registry';
import {
  fetchSandbox,
  ownRedis,
  serviceEnv,
  untilReady,
  untilSignalled,
  withMetricsPort,
  type Report,
} from './services';

const STOP_PATIENCE_MS = 15_000;
const FIRST_RESTART_MS = 200;
const MAX_RESTART_MS = 10_000;

export interface ServeOptions {
  listen: string;
  teamFiles: string[];
  runners: number;
}

/** Keeps processes running: each is started again when it dies, more slowly if it keeps dying. */
class Supervisor {
  private readonly children = new Map<ChildProcess, string>();
  private stopping = false;

  constructor(private readonly registration: Registration) {}

  /** `start` hands its child to `adopt` as soon as there is one, and resolves when that is ready. */
  async keep<T>(
    service: string,
    start: (adopt: (child: ChildProcess) => void) => Promise<T>,
    delayMs = FIRST_RESTART_MS,
  ): Promise<T> {
    let child: ChildProcess | undefined;
    const ready = await start((adopted) => {
      this.children.set((child = adopted), service);
      adopted.once('exit', () => (this.children.delete(adopted), this.publish()));
      this.publish();
    });
    const startedAt = Date.now();
    const again = () =>
      void this.restart(service, start, Date.now() - startedAt > MAX_RESTART_MS ? FIRST_RESTART_MS : delayMs);
    if (child && !hasExited(child)) child.once('exit', again);
    else again();
    return ready;
  }

  /** Redis goes last, so that the services can hand their work over. */
  async stop(redis: () => RedisServer | undefined): Promise<void> {
    this.stopping = true;
    const stop = (wanted: (service: string) => boolean) =>
      Promise.all(
        [...this.children].flatMap(([child, service]) =>
          wanted(service) ? [stopChild(child, STOP_PATIENCE_MS)] : [],
        ),
      );
    await stop((service) => service !== 'redis');
    await redis()?.stop();
    await stop(() => true);
  }

  private async restart(
    service: string,
    start: Parameters<Supervisor['keep']>[1],
    firstDelayMs: number,
  ): Promise<void> {
    for (let delayMs = firstDelayMs; !this.stopping;) {
      say(`${service} has stopped, and is started again.`);
      await sleep(delayMs);
      delayMs = Math.min(2 * delayMs, MAX_RESTART_MS);
      try {
        return void (this.stopping || (await this.keep(service, start, delayMs)));
      } catch (error) {
        say(messageOf(error));
      }
    }
  }

  private publish(): void {
    this.registration.update({
      processes: [...this.children].map(([{ pid }, service]) => ({ service, pid: pid as number })),
    });
  }
}

/** Twice Node 20's default. What a step allocates then mostly dies young, which saves a busy service a sixth of its CPU. */
const YOUNG_GENERATION = '--max-semi-space-size=32';

/** Resolves to the service's address once it has started. It stops by itself if this process dies. */
function startService(
  name: ServiceName,
  args: string[],
  env: NodeJS.ProcessEnv,
  adopt: (child: ChildProcess) => void,
): Promise<string> {
  const child = spawn(process.execPath, [YOUNG_GENERATION, entry(), 'service', name, ...args], {
    env,
    detached: true,
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  });
  adopt(child);
  return new Promise((resolve, reject) => {
    child.on('message', (message: Report) =>
      'url' in message
        ? resolve(message.url)
        : 'problem' in message && reject(new Problem('unavailable', message.problem)),
    );
    child.once('close', () =>
      reject(new Problem('unavailable', `${name} stopped as it started. Its log above has the cause.`)),
    );
  });
}

export async function serve(home: Home, { listen, teamFiles, runners }: ServeOptions): Promise<never> {
  const registration = await Registration.elect(home);
  if (!registration) {
    const { pid, url, job } = (await runningServer(home)) ?? {};
    throw new Problem(
      'conflict',
      `Convoke is already running on ${home.path} (process ${pid}, ${url ?? job ?? 'starting'}). Use that one, stop it, or set another CONVOKE_HOME.`,
    );
  }
  const supervisor = new Supervisor(registration);
  let latestRedis: RedisServer | undefined;

  async function start(): Promise<void> {
    const startRedis = await ownRedis(home, say);
    await fetchSandbox(say);
    const redis =
      startRedis &&
      (await supervisor.keep('redis', (adopt) =>
        startRedis().then((started) => (adopt(started.child), (latestRedis = started))),
      ));
    const env = serviceEnv(home, {
      REDIS_URL: redis?.url ?? process.env.REDIS_URL,
      CONVOKE_HEALTH_LISTEN: '',
      CONVOKE_SANDBOX_DENY: registration?.sandboxDeny,
    });
    let address = listen;
    const gateway = supervisor.keep('gateway', async (adopt) => {
      const url = await startService(
        'gateway',
        ['--listen', address, ...teamFiles.flatMap((file) => ['--team', file])],
        env,
        adopt,
      );
      // Asked for any free port, it must come back on the same one.
      address = address.replace(/\d+$/, new URL(url).port || '80');
      return url;
    });
    const others = SERVICES.flatMap((name) =>
      Array<ServiceName>(name === 'gateway' ? 0 : name === 'worker-runner' ? runners : 1).fill(name),
    );
    const [url] = await Promise.all([
      gateway,
      ...others.map((name, i) =>
        supervisor.keep(name, (adopt) => startService(name, [], withMetricsPort(env, i + 1), adopt)),
      ),
    ]);
    await untilReady(url);
    registration?.update({ url, redis_url: redis?.url });
    say(
      `Convoke is ready at ${url}. ${process.env.CONVOKE_TOKEN ? 'Its token is CONVOKE_TOKEN.' : `Its token is in ${home.at('token')}.`}`,
    );
    say(`Dashboard: ${await signInLink(url, env.CONVOKE_TOKEN ?? '')}`);
  }

  const signalled = untilSignalled();
  const failure = await Promise.race([start().then(() => signalled), signalled]).catch((error: unknown) =>
    messageOf(error),
  );
  registration.beginToStop();
  await supervisor.stop(() => latestRedis);
  registration.withdraw();
  if (failure) say(failure);
  process.exit(failure ? 2 : 0);
}
