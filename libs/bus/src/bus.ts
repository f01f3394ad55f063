import { setTimeout as sleep } from 'node:timers/promises';
import {
  messageOf,
  Problem,
  SUBSCRIBERS,
  type EventData,
  type EventType,
  type ServiceName,
} from '@convoke/contracts';
import type { BlobStore } from '@convoke/workspace';
import type { Redis, RedisOptions } from 'ioredis';
import { Answers, handlingOf, type Handled } from './answers';
import { Archives } from './archive/archives';
import { Change } from './change';
import { Commit, isFinal, mailField, operationAddress, type Operation } from './commit';
import { COMMIT_SCRIPT } from './commit-script';
import { connect, connectFirst, type Log } from './connection';
import { crashPoint } from './crash-points';
import { Deletions } from './deletions';
import { Deliveries } from './deliveries';
import { Doorbell } from './doorbell';
import { checkDurability } from './durability';
import { openFormat } from './format';
import { randomId, type Keys } from './keys';
import { readLog, type LogEntry } from './log';
import { Outages, WritesRefused } from './outages';
import { Permits } from './permits';
import { Presence } from './presence';
import { Reader } from './reader';
import { parseDueMember } from './records';
import { Replication } from './replication';
import { listSetAside, takeSetAside, type SetAsideEntry } from './set-aside';
import { Signals } from './signals';
import { RESEND_WINDOW_MS, Superseded, type Rule, type TransactOptions } from './transaction';

export { isOutage, type Log } from './connection';
export { ATTACHMENT_BEAT_MS, PRESENCE_BEAT_MS, PRESENCE_TTL_MS } from './presence';
export { Superseded, type Rule } from './transaction';
export type { TurnState } from './reader';

const MAX_CONFLICTS = 200;
const ASK_TIMEOUT_MS = 10_000;
/** A service cannot answer while Redis is away, so a wait in which the connection broke begins again. */
const MAX_ASK_WAITS = 3;
const LOOK_AGAIN_MS = 1000;

export interface BusOptions {
  url: string;
  prefix: string;
  /** Used only at the very first start. By default one, and more on a Cluster. */
  partitions?: number;
  service: ServiceName;
  /** Advance only the runs that a client is attached to. */
  attachedOnly: boolean;
  /** Gives a run's work the variables of the client that is attached to it. */
  scopes?: {
    attach(run: string): void;
    has(run: string): boolean;
    withinRun<T>(run: string, work: () => T): T;
  };
  /** Where archives are kept. */
  blobs: BlobStore;
  /** Work waits while the disk of any of these is full. */
  folders?: string[];
  log: Log;
  /** Adds to each change what follows from its writes, such as the entries of indexes. */
  derive?: (change: Change, read: Reader) => Promise<void>;
  /** Told of each change that this process has committed. */
  onCommit?: (change: Change) => void;
}

type Scripted = Redis & {
  convokeCommit(keyCount: number, keysAndArgs: (string | number)[]): Promise<string[]>;
};

/** One service's way to the shared state. Every change goes through `transact`. */
export class Bus {
  readonly archives: Archives;
  readonly deletions: Deletions;
  readonly read: Reader;
  readonly presence: Presence;
  readonly outages: Outages;
  readonly permits: Permits;
  readonly signals: Signals;
  readonly doorbell: Doorbell;
  readonly deliveries: Deliveries;
  /** Aborted when the service stops reading its events, for handlers that take long. */
  readonly stopping = new AbortController();
  private readonly answers: Answers;
  private readonly replication: Replication;
  private disconnections = 0;

  private constructor(
    readonly options: BusOptions,
    readonly redis: Redis,
    readonly keys: Keys,
  ) {
    redis.defineCommand('convokeCommit', { lua: COMMIT_SCRIPT });
    this.replication = new Replication(redis, keys);
    this.deletions = new Deletions(redis, keys.prefix);
    this.archives = new Archives(redis, keys, options.blobs, this.deletions, this.replication);
    this.read = new Reader(redis, keys, this.archives);
    this.presence = new Presence(redis, keys, this.read, (run) => options.scopes?.attach(run));
    this.outages = new Outages(redis, keys, options.folders ?? [], (run, text) =>
      this.transact(run, (change) => void change.emit('run.notice', { task: null, text })),
    );
    this.permits = new Permits(redis, keys);
    this.signals = new Signals(() => this.connect());
    this.doorbell = new Doorbell(redis, keys, options.log);
    this.deliveries = new Deliveries(redis, keys, options.service, this.replication);
    this.answers = new Answers(
      options.service,
      this.read,
      this.deliveries,
      this.outages,
      this.transact.bind(this),
    );
    redis.on(redis.isCluster ? 'node error' : 'close', () => this.disconnections++);
  }

  /** With `restoring`, it works on those keys and does not yet make them an installation. */
  static async open(options: BusOptions, restoring?: Keys): Promise<Bus> {
    const redis = await connectFirst(options.url, options.log);
    try {
      await checkDurability(redis, options.log);
      return new Bus(
        options,
        redis,
        restoring ?? (await openFormat(redis, options.prefix, options.partitions)),
      );
    } catch (error) {
      redis.disconnect();
      throw error;
    }
  }

  /**
   * Runs a rule and commits what it decides, all or nothing. If a record that it read has changed
   * meanwhile, the rule runs again, so it must have no effects of its own. Its result must be JSON.
   */
  async transact<T>(space: string, rule: Rule<T>, options: TransactOptions = {}): Promise<T> {
    const { operation = { id: randomId(), rememberMs: RESEND_WINDOW_MS }, source } = options;
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      const change = new Change(space, source ?? this.read, Date.now(), randomId);
      const value = await rule(change);
      await this.options.derive?.(change, this.read);
      const commit = new Commit(this.keys, change, operation, JSON.stringify({ value }));
      const keysAndArgs = [...commit.keyNames, ...commit.args];
      crashPoint('commit:before', change.events);
      const [outcome, ...rest] = await this.replication.send(space, operation, () =>
        (this.redis as Scripted)
          .convokeCommit(commit.keyNames.length, keysAndArgs)
          .catch((error: unknown) => {
            throw this.explained(error);
          }),
      );
      if (outcome === 'seen') {
        source?.forget();
        return (JSON.parse(rest[0] as string) as { value: T }).value;
      }
      if (outcome === 'ok') {
        crashPoint('commit:after', change.events);
        source?.committed?.(change, commit.stamp);
        this.ring(rest);
        this.options.onCommit?.(change);
        return value;
      }
      const failed = commit.guards[Number(rest[0])] as Commit['guards'][number];
      if (isFinal(failed)) throw new Superseded(`The ${failed.guard} guard failed in ${space}`);
      if (failed.guard === 'in redis') await this.archives.thaw(failed.space);
      source?.forget();
      if (conflicts > 1) await sleep(Math.random() * Math.min(2 ** conflicts, 50));
    }
    throw new Problem('unavailable', `${space} is changing too fast to be updated. Try again.`);
  }

  handle: Answers['handle'] = (...args) => this.answers.handle(...args);

  handleTogether: Answers['handleTogether'] = (...args) => this.answers.handleTogether(...args);

  guardUnhandled: Answers['guardUnhandled'] = (...args) => this.answers.guardUnhandled(...args);

  /** Sends an event to the service that owns the matter, and returns what its rule returned or throws its `Problem`. */
  async ask<Reply, T extends EventType = EventType>(
    space: string,
    type: T,
    data: EventData<T>,
    patienceMs = ASK_TIMEOUT_MS,
  ): Promise<Reply> {
    const [service] = SUBSCRIBERS[type] ?? [];
    if (!service) throw new Error(`No service handles ${type}`);
    let { disconnections } = this;
    const operation = handlingOf(
      space,
      mailField(service, await this.transact(space, (change) => change.emit(type, data))),
    );
    for (let waits = 0; waits < MAX_ASK_WAITS; waits++) {
      for await (const _ of this.changes(space, AbortSignal.timeout(patienceMs))) {
        const handled = await this.resultOf<Handled>(space, operation);
        if (!handled) continue;
        const { value, problem } = handled;
        if (problem) throw new Problem(problem.kind, problem.message, { errors: problem.errors });
        return value as Reply;
      }
      if (disconnections === this.disconnections) break;
      disconnections = this.disconnections;
    }
    throw new Problem(
      'unavailable',
      `The ${service} service has not answered. The request is stored, and takes effect when that service is back.`,
    );
  }

  /** What an operation returned, if it has been committed and is still remembered. */
  async resultOf<T>(space: string, operation: Operation): Promise<T | undefined> {
    const [key, slot] = operationAddress(this.keys, space, operation);
    const [archive, live] = await this.archives.look<string | null>(space, key, 'HGET', slot);
    const seen = live ?? archive?.operations[slot];
    // A shared slot may hold another operation.
    if (!seen?.startsWith(`${operation.id} `)) return undefined;
    return (JSON.parse(seen.slice(operation.id.length)) as { value: T }).value;
  }

  /** Yields at once, then whenever the space may have changed, and after each `lookAgainMs` of silence, until `signal` aborts. */
  async *changes(
    space: string,
    signal: AbortSignal,
    lookAgainMs = () => LOOK_AGAIN_MS,
  ): AsyncGenerator<void> {
    let changed = true;
    let wake = () => {};
    const notice = () => {
      changed = true;
      wake();
    };
    const stop = await this.signals.listen(this.keys.changedChannel(space), notice);
    signal.addEventListener('abort', notice);
    try {
      while (!signal.aborted) {
        if (changed) {
          changed = false;
          yield;
        } else {
          const timer = setTimeout(notice, lookAgainMs());
          await new Promise<void>((resolve) => (wake = resolve));
          clearTimeout(timer);
        }
      }
    } finally {
      signal.removeEventListener('abort', notice);
      stop();
    }
  }

  log(space: string, after = '0', limit = 500): Promise<LogEntry[]> {
    return readLog(this.archives, this.keys, space, after, limit);
  }

  setAside(limit = 100): Promise<SetAsideEntry[]> {
    return listSetAside(this.redis, this.keys, limit);
  }

  takeSetAside(id: string, retry: boolean): Promise<void> {
    return takeSetAside(this.redis, this.keys, id, retry);
  }

  async mayAdvance(run: string): Promise<boolean> {
    if (this.options.scopes?.has(run) === false) return false;
    return !this.options.attachedOnly || this.presence.isAttached(run);
  }

  withinRun<T>(run: string, work: () => T): T {
    return this.options.scopes ? this.options.scopes.withinRun(run, work) : work();
  }

  /** A further connection, for a command that blocks. */
  connect(options?: RedisOptions): Redis {
    return connect(this.options.url, this.options.log, options);
  }

  async close(): Promise<void> {
    this.signals.close();
    if (this.redis.status === 'ready') await this.doorbell.close();
    this.redis.disconnect();
  }

  /** The client's error holds the whole commit, which no log may get. */
  private explained(error: unknown): unknown {
    if (error instanceof Error && 'command' in error) delete error.command;
    // Where a replica can be promoted, another primary may be taking writes.
    const isAlone = !this.redis.isCluster && !this.redis.options.sentinels;
    if (!isAlone || !/^(NOREPLICAS|MISCONF) /.test(messageOf(error))) return error;
    return new WritesRefused(
      this.outages.fullDisk() ?? `Redis takes no writes for now: ${messageOf(error)} Try again when it does.`,
    );
  }

  /** The committer rings for what it made due, so the happy path never waits for the sweeper. */
  private ring(fields: string[]): void {
    for (let i = 0; i < fields.length; i += 4) {
      const [key = '', member = '', dueAt = '', rank] = fields.slice(i, i + 4);
      const due = parseDueMember(key.slice(key.lastIndexOf(':') + 1) as ServiceName, member);
      if ('actor' in due) void this.doorbell.ring(due, dueAt, Number(rank));
    }
  }
}
