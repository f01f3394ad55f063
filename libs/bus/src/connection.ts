import { once } from 'node:events';
import { messageOf, Problem } from '@convoke/contracts';
import { Cluster, Redis, type RedisOptions } from 'ioredis';
import { parseRedisUrl, type RedisAddress } from './redis-url';

export interface Log {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

export const SILENT_LOG: Log = { debug() {}, info() {}, warn() {}, error() {} };

const CONNECT_TIMEOUT_MS = 5000;
const MAX_RECONNECT_DELAY_MS = 500;
/** With one server, a command waits through about ten seconds of reconnecting before it fails. */
const RECONNECTS_PER_COMMAND = 20;
/**
 * How long a command or a start waits for a new primary. By default, Sentinels give the old one 30 s and a Cluster
 * 15 s, before an election that may have to be repeated.
 */
const FAILOVER_WAIT_MS = 60_000;
/** How long a server that neither answers nor hangs up is waited for, before another is asked. */
const SILENCE_MS = 2000;
const SLOTS_REFRESH_MS = 5000;
const CLUSTER_RETRY_MS = 250;
const RECONNECT_AND_RESEND = 2;

const MAY_PASS =
  /ECONNREFUSED|ECONNRESET|EPIPE|EHOSTUNREACH|ETIMEDOUT|timeout|timed out|Connection is closed|socket disconnected/;
const AWAY =
  /max retries per request|Connection is closed|^Command timed out$|^Too many Cluster redirections|^None of startup nodes|^Cluster is ended|^(BUSY|LOADING|OOM|READONLY|CLUSTERDOWN|MASTERDOWN|NOREPLICAS|MISCONF|TRYAGAIN) |^(ENOSPC|EDQUOT):/;

export type ConnectOptions = Pick<RedisOptions, 'lazyConnect' | 'maxRetriesPerRequest' | 'socketTimeout'>;

const retryDelay = (attempt: number) => Math.min(attempt * 100, MAX_RECONNECT_DELAY_MS);

/**
 * A Cluster's client passes for a single server's, since the keys of a command always share a hash tag. It has no
 * `stream`, and a command with no key (INFO, KEYS, SCAN) goes to any one primary: for those, see `primariesOf`.
 */
export function connect(url: string, log: Log, options: ConnectOptions = {}): Redis {
  const redis = clientOf(parseRedisUrl(url), options);
  if (redis.isCluster) redis.on('+node', gatherWrites);
  else gatherWrites(redis);
  return redis.on('error', (error) => log.debug({ cause: causeOf(error) }, 'Redis connection failed'));
}

/** Commands of one turn of the event loop go out in one write, and Redis syncs their commits together. */
function gatherWrites(redis: Redis): void {
  const send = redis.sendCommand.bind(redis);
  redis.sendCommand = (...args) => {
    const socket = redis.status === 'ready' ? redis.stream : undefined;
    if (socket?.writableCorked === 0) {
      socket.cork();
      setImmediate(() => socket.uncork());
    }
    const reply = send(...args);
    // A client that is closed while it reconnects never ends its commands, whose timeouts would keep the process alive.
    (args[0] as unknown as { _commandTimeoutTimer?: NodeJS.Timeout })._commandTimeoutTimer?.unref();
    return reply;
  };
}

export const primariesOf = (redis: Redis): Redis[] =>
  redis.isCluster ? (redis as unknown as Cluster).nodes('master') : [redis];

function clientOf(address: RedisAddress, options: ConnectOptions): Redis {
  const server = { ...address.server, connectTimeout: CONNECT_TIMEOUT_MS, ...options };
  const reconnecting = {
    maxRetriesPerRequest: RECONNECTS_PER_COMMAND,
    retryStrategy: retryDelay,
    // The primary has become a replica, and the address may lead to its successor by now.
    reconnectOnError: ({ message }: Error) => message.startsWith('READONLY') && RECONNECT_AND_RESEND,
  } satisfies RedisOptions;
  const commandTimeout = options.maxRetriesPerRequest === null ? undefined : FAILOVER_WAIT_MS;

  switch (address.kind) {
    case 'single':
      // The count of reconnections ends no command that was already sent, nor one to a server that is silent.
      return new Redis({ ...address.at, commandTimeout, ...reconnecting, ...server });
    case 'sentinel':
      return new Redis({
        sentinels: address.hosts,
        name: address.name,
        sentinelUsername: address.login.username,
        sentinelPassword: address.login.password,
        sentinelTLS: server.tls,
        enableTLSForSentinelMode: true,
        sentinelCommandTimeout: SILENCE_MS,
        sentinelRetryStrategy: retryDelay,
        sentinelReconnectStrategy: () => CONNECT_TIMEOUT_MS,
        // A primary whose machine has vanished closes no connection, so only the Sentinels can tell of it.
        failoverDetector: true,
        commandTimeout,
        ...reconnecting,
        maxRetriesPerRequest: FAILOVER_WAIT_MS / MAX_RECONNECT_DELAY_MS,
        ...server,
      });
    case 'cluster': {
      const { lazyConnect, ...node } = server;
      return new Cluster(address.hosts, {
        lazyConnect,
        redisOptions: { ...node, commandTimeout },
        commandTimeoutIncludesOfflineQueue: true,
        // Certificates are made out to names, so a name must not be replaced by its address.
        dnsLookup: (name, found) => found(null, name),
        clusterRetryStrategy: retryDelay,
        maxRedirections: FAILOVER_WAIT_MS / CLUSTER_RETRY_MS,
        retryDelayOnFailover: CLUSTER_RETRY_MS,
        retryDelayOnClusterDown: CLUSTER_RETRY_MS,
        slotsRefreshTimeout: SILENCE_MS,
        // This finds a vanished primary's successor, unless a socket's own timeout does.
        slotsRefreshInterval: options.socketTimeout ? undefined : SLOTS_REFRESH_MS,
      }) as unknown as Redis;
    }
  }
}

/** The clients of a Cluster and of Sentinels wrap the cause in an account of their retries. */
const causeOf = (error: unknown): string =>
  messageOf((error as { lastNodeError?: Error }).lastNodeError ?? error)
    .replace(/^All sentinels .* Last error: /, '')
    .replace(/\.$/, '');

/**
 * Connects once, so that a wrong address or password is an error now and not an endless retry. Only where
 * another server can take over is a failure to reach one waited out, for a while.
 */
export async function connectFirst(url: string, log: Log): Promise<Redis> {
  const address = parseRedisUrl(url);
  const redis = connect(url, log, { lazyConnect: true });
  let timer: NodeJS.Timeout | undefined;
  try {
    await new Promise((resolve, reject) => {
      let cause = `it did not answer${address.kind === 'cluster' ? ', or some slots have no primary' : ''}`;
      const giveUp = () => reject(new Error(cause));
      timer = setTimeout(() => {
        // Sentinels that have named a primary are the right ones, though that primary may just have died.
        const isPrimaryNamed = address.kind === 'sentinel' && redis.stream !== undefined;
        if (isPrimaryNamed) timer = setTimeout(giveUp, FAILOVER_WAIT_MS);
        else giveUp();
      }, 2 * CONNECT_TIMEOUT_MS);
      const failed = (error: unknown) => {
        cause = causeOf(error);
        if (address.kind === 'single' || !MAY_PASS.test(cause)) reject(new Error(cause));
      };
      const explain = (error: unknown) => void hiddenCause(address).then((found) => failed(found ?? error));
      redis.once('error', explain).once('ready', () => resolve(redis.off('error', explain)));
      redis.connect().catch((error: unknown) => address.kind === 'single' && explain(error));
    });
    return redis;
  } catch (error) {
    redis.disconnect();
    throw new Problem(
      'unavailable',
      `Cannot use Redis at ${address.label}: ${messageOf(error)}. Start it or correct REDIS_URL; without REDIS_URL, \`convoke serve\` starts its own.`,
    );
  } finally {
    clearTimeout(timer);
  }
}

/** A Cluster's client says only that a connection closed, even for a wrong certificate. So one node is tried alone. */
async function hiddenCause(address: RedisAddress): Promise<unknown> {
  if (address.kind !== 'cluster') return undefined;
  const options = { ...address.hosts[0], ...address.server, connectTimeout: CONNECT_TIMEOUT_MS };
  const node = new Redis({ ...options, retryStrategy: null }).on('error', () => {});
  try {
    return void (await once(node, 'ready', { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) }));
  } catch (error) {
    return (error as Error).name === 'AbortError' ? undefined : error;
  } finally {
    node.disconnect();
  }
}

/** Whether a failure says that a store is away, rather than that the work is wrong. */
export function isOutage(error: unknown): boolean {
  if (error instanceof Problem) return error.kind === 'unavailable';
  // Of a refused transaction, Redis says only that one of its commands was refused.
  const [first] = (error as { previousErrors?: unknown[] } | undefined)?.previousErrors ?? [];
  return AWAY.test(messageOf(first ?? error));
}
