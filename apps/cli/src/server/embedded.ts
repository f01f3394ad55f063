import { messageOf, SERVICES } from '@convoke/contracts';
import type { RedisServer } from '@convoke/host';
import { Loans } from '@convoke/secrets';
import type { Home } from '../home';
import { Registration } from './registry';
import { ownRedis, report, serviceEnv, startInProcess, untilReady, untilSignalled } from './services';

/** The command that started this server may have died before it connected. */
const FIRST_CLIENT_PATIENCE_MS = 5000;

/** What a command sends to the process that is to become its server. */
export interface StartOrder {
  env: NodeJS.ProcessEnv;
  /** The file for its output. */
  log: string;
}

/** The server that a command starts when there is none: all six services in one process, for as long as it has a client. */
export async function runEmbedded(home: Home): Promise<never> {
  const registration = await Registration.elect(home).catch(async (error: unknown) => {
    await report({ problem: messageOf(error) });
    process.exit(1);
  });
  if (!registration) process.exit(0);
  const loans = new Loans(process.env);
  registration.onLoan = (loan, socket) => socket.once('close', loans.open(loan));
  registration.update({ borrows: true });
  let redis: RedisServer | undefined;
  let services: Awaited<ReturnType<typeof startInProcess>> | undefined;
  const unneeded = new Promise<void>((resolve) => {
    registration.onIdle = () => (registration.beginToStop(), resolve(), true);
    void untilSignalled().then(resolve);
  });
  const processes = () => [
    ...SERVICES.map((service) => ({ service, pid: process.pid })),
    ...(redis ? [{ service: 'redis', pid: redis.child.pid as number }] : []),
  ];

  try {
    const startRedis = await ownRedis(home, (news) => void report({ news }));
    redis = await startRedis?.();
    registration.update({ processes: processes() });
    const REDIS_URL = redis?.url ?? process.env.REDIS_URL;
    services = await startInProcess(SERVICES, {
      loans,
      env: serviceEnv(home, {
        REDIS_URL,
        CONVOKE_LISTEN: ':0',
        CONVOKE_METRICS_LISTEN: '',
        CONVOKE_ATTACHED_ONLY: 'true',
        CONVOKE_SANDBOX_DENY: registration.sandboxDeny,
      }),
    });
    await untilReady(services.url);
    registration.update({ url: services.url });
    // A disk that fills suddenly ends Redis. If it cannot start again, this server's clients start another.
    const keepRedis = () =>
      redis?.child.once('exit', () => {
        if (registration.isStopping) return;
        startRedis?.().then(
          (started) => ((redis = started), registration.update({ processes: processes() }), keepRedis()),
          () => process.exit(1),
        );
      });
    keepRedis();
    setTimeout(() => registration.clients.size === 0 && registration.onIdle(), FIRST_CLIENT_PATIENCE_MS);
    await unneeded;
  } catch (error) {
    await report({ problem: messageOf(error) });
    process.exitCode = 1;
  }
  registration.beginToStop();
  await services?.stop();
  await redis?.stop();
  registration.withdraw();
  process.exit();
}
