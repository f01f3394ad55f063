import { randomUUID } from 'node:crypto';
import { start as approval } from '@convoke/approval';
import { Bus, SILENT_LOG } from '@convoke/bus';
import { SERVICES, type EventData, type EventType, type ServiceName } from '@convoke/contracts';
import { updateLists } from '@convoke/domain/lists';
import { start as gateway } from '@convoke/gateway';
import { start as manager } from '@convoke/manager';
import { Settings, type RunningService } from '@convoke/platform';
import { start as skillRegistry } from '@convoke/skill-registry';
import { start as teamLeader } from '@convoke/team-leader';
import {
  cleanEnv,
  startFakeModel,
  tempFolder,
  testRedisUrl,
  testS3,
  until,
  type FakeModel,
  type FakeModelOptions,
  type Script,
} from '@convoke/testing';
import { start as workerRunner } from '@convoke/worker-runner';
import { openBlobStore } from '@convoke/workspace';
import { expect } from '@jest/globals';
import { atEnd } from './clean-up';
import { Client, TOKEN } from './client';
import { startIsolatedRunner } from './isolation';

const STARTS = {
  gateway,
  manager,
  'team-leader': teamLeader,
  'worker-runner': workerRunner,
  'skill-registry': skillRegistry,
  approval,
};

export const LEAD = { name: 'lead', role: 'lead' };
export const runner = (name: string, fields: object = {}) => ({
  name,
  allowed_tools: ['run_command'],
  ...fields,
});

/** A team called `team`. An agent given by its name alone has no grants. */
export const teamOf = (agents: (string | object)[], rest: object = {}) => ({
  name: 'team',
  agents: agents.map((agent) => (typeof agent === 'string' ? { name: agent } : agent)),
  ...rest,
});

/** A strict fake model server, which must have refused nothing by the end of the test. Scripts prove the runtime, not answers. */
export async function fakeModel(script: Script, options?: FakeModelOptions): Promise<FakeModel> {
  const model = await startFakeModel(script, options);
  atEnd(async () => {
    await model.stop();
    expect(model.refusals).toEqual([]);
  });
  return model;
}

export interface StackOptions extends FakeModelOptions {
  env?: NodeJS.ProcessEnv;
  partitions?: number;
  /** Services to leave out at first. */
  without?: ServiceName[];
  /** Keeps files in S3, and runs each runner as a process in a network namespace of its own. */
  isolated?: boolean;
}

/** The feed and the socket hang up when Redis fails over, so a test that must hear all they tell needs one that does not. */
export const FOR_LIVE_FEED: StackOptions = process.env.TEST_STEADY_REDIS_URL
  ? { env: { REDIS_URL: process.env.TEST_STEADY_REDIS_URL } }
  : {};

/** All six services in this process, on the real Redis, with every agent's model at a fake server. */
export class Stack {
  readonly logs: string[] = [];
  api = new Client('');
  private readonly running = new Map<string, RunningService>();

  private constructor(
    readonly model: FakeModel,
    readonly bus: Bus,
    readonly env: NodeJS.ProcessEnv,
    private readonly starts: typeof STARTS,
  ) {}

  static async start(
    teams: { name: string } | { name: string }[],
    script: Script,
    options: StackOptions = {},
  ): Promise<Stack> {
    const model = await fakeModel(script, options);
    const prefix = `test-${randomUUID()}`;
    const { isolated = Boolean(process.env.TEST_ISOLATED) } = options;
    const env = cleanEnv({
      ...(isolated && testS3()),
      REDIS_URL: testRedisUrl(),
      CONVOKE_REDIS_PREFIX: prefix,
      CONVOKE_HOME: tempFolder(),
      CONVOKE_TOKEN: TOKEN,
      CONVOKE_SECRET_KEY: 'the-secret-key-of-this-test',
      CONVOKE_LISTEN: ':0',
      CONVOKE_MODEL: 'vllm/fake',
      VLLM_BASE_URL: model.url,
      ...options.env,
    });
    const blobs = openBlobStore(new Settings(env).blobStore);
    const bus = await Bus.open({
      url: env.REDIS_URL as string,
      prefix,
      // Several even on one server, so that every test crosses them. A Cluster's 16 cost some 300 TLS handshakes
      // for each stack, so only a test that brings its own Cluster has them.
      partitions: options.partitions ?? (options.env?.REDIS_URL?.includes('+cluster:') ? undefined : 3),
      service: 'gateway',
      attachedOnly: false,
      blobs,
      log: SILENT_LOG,
      derive: updateLists,
    });
    const stack = new Stack(
      model,
      bus,
      env,
      isolated ? { ...STARTS, 'worker-runner': startIsolatedRunner } : STARTS,
    );
    atEnd(() => blobs.close());
    atEnd(async () => {
      await stack.stop();
      await bus.close();
      expect(stack.logs.filter((line) => line.includes('"level":"error"'))).toEqual([]);
    });
    await Promise.all(
      SERVICES.filter((name) => !options.without?.includes(name)).map((name) => stack.add(name)),
    );
    for (const team of [teams].flat()) await stack.apply(team);
    return stack;
  }

  apply(team: { name: string }): Promise<unknown> {
    return this.api.send('PUT', `/v1/teams/${encodeURIComponent(team.name)}`, team);
  }

  /** Starts a service. A further replica needs a `label` of its own. */
  async add(name: ServiceName, label: string = name, env: NodeJS.ProcessEnv = {}): Promise<RunningService> {
    const service = await this.starts[name]({
      env: { ...this.env, ...env },
      logTo: { write: (line) => this.logs.push(line) },
    });
    this.running.set(label, service);
    if (label === 'gateway') {
      this.api = new Client(service.url);
      this.env.CONVOKE_LISTEN = new URL(service.url).host;
    }
    return service;
  }

  async stop(...labels: string[]): Promise<void> {
    const chosen = [...this.running].filter(([label]) => labels.length === 0 || labels.includes(label));
    await Promise.all(chosen.map(([label, service]) => (this.running.delete(label), service.stop())));
  }

  async restart(...names: ServiceName[]): Promise<void> {
    await this.stop(...names);
    await Promise.all((names.length > 0 ? names : SERVICES).map((name) => this.add(name)));
  }

  /** The payloads of one type of event in a run's log. */
  async events<T extends EventType>(run: string, type: T): Promise<EventData<T>[]> {
    const log = await this.bus.log(run, '0', 100_000);
    return log.flatMap(({ event }) => (event.type === type ? [event.data as EventData<T>] : []));
  }

  /** Waits until nothing more will happen in a run unaided. */
  async quiet(run: string): Promise<void> {
    await until('the run is quiet', () => this.bus.read.isQuiet(run));
  }
}
