import 'reflect-metadata';
import type { IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Bus, raiseFormat, startSweeper } from '@convoke/bus';
import { messageOf, Problem, type ServiceName, type Team } from '@convoke/contracts';
import { updateLists } from '@convoke/domain/lists';
import { Workspaces } from '@convoke/domain/workspaces';
import type { Loans } from '@convoke/secrets';
import { openBlobStore } from '@convoke/workspace';
import { Module, type DynamicModule, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter, type NestExpressApplication } from '@nestjs/platform-express';
import { TerminusModule } from '@nestjs/terminus';
import { HealthController, Readiness } from './health.controller';
import { Heartbeat } from './heartbeat';
import { withCheckedWrites } from './checked-writes';
import { observeCommits } from './commits';
import { addressesOf, parseListen, urlOf, type ListenAddress } from './listen';
import { Metrics } from './metrics/metrics';
import { Log, type LogSink } from './log';
import { Secrets } from './secrets';
import { Settings } from './settings';
import { KeepErrors, StreamsTransport } from './streams-transport';
import { Timers } from './timers';
import { Tracing } from './tracing';

export interface StartOptions {
  env: NodeJS.ProcessEnv;
  /** Teams for the gateway to apply before it is ready. */
  teams?: Team[];
  /** Standard output by default. */
  logTo?: LogSink;
  /** Given where commands share the server, and each brings its own variables. */
  loans?: Loans;
}

export interface RunningService {
  url: string;
  /** Hands work over and lets go of everything. */
  stop(): Promise<void>;
}

export interface ServiceDefinition {
  name: ServiceName;
  module: Type | DynamicModule;
  /** Called before the application listens. */
  configure?(app: NestExpressApplication): void;
}

@Module({ imports: [TerminusModule.forRoot({ logger: false })], controllers: [HealthController] })
class ServiceModule {}

@Module({})
class PlatformModule {}

/**
 * Starts one service. Its module can inject `Settings`, `Secrets`, `Log`, `Bus`, `Workspaces`, `Tracing`,
 * `Metrics`, `Timers`, `Heartbeat` and `Readiness`. Providers start work in `onApplicationBootstrap` and end it in
 * `beforeApplicationShutdown`; the bus outlives both.
 */
export async function startService(
  service: ServiceDefinition,
  options: StartOptions,
): Promise<RunningService> {
  const undo: (() => unknown)[] = [];
  let stopped: Promise<void> | undefined;
  const stop = () =>
    (stopped ??= (async () => {
      for (const step of undo.reverse()) await step();
    })());
  try {
    return { url: await bringUp(service, options, (step) => undo.push(step)), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function bringUp(
  service: ServiceDefinition,
  options: StartOptions,
  onStop: (step: () => unknown) => void,
): Promise<string> {
  const { name } = service;
  const { loans } = options;
  const settings = new Settings(options.env, loans);
  const { values } = settings;
  const address = parseListen(name === 'gateway' ? values.CONVOKE_LISTEN : values.CONVOKE_HEALTH_LISTEN);
  const secrets = new Secrets(values.CONVOKE_SECRET_KEY, options.env, loans);
  const log = new Log(name, values.LOG_LEVEL, secrets, options.logTo);
  onStop(() => log.info({}, 'Stopped'));

  const metrics = await Metrics.open(name, settings);
  const tracing = await Tracing.open(name, options.env);
  tracing.onSpan = (span) => metrics.span(span);
  onStop(() => tracing.close());
  const blobs = openBlobStore(settings.blobStore);
  onStop(() => blobs.close());
  await blobs.check();
  const bus = await Bus.open({
    url: values.REDIS_URL,
    prefix: values.CONVOKE_REDIS_PREFIX,
    partitions: values.CONVOKE_PARTITIONS,
    attachedOnly: values.CONVOKE_ATTACHED_ONLY,
    scopes: loans,
    service: name,
    blobs,
    folders: ['', 'redis', 'blobs', 'folders'].map((name) => join(settings.home, name)),
    log,
    derive: withCheckedWrites(updateLists, name, options.env),
    onCommit: observeCommits(log, metrics),
  });
  onStop(() => bus.close());
  await raiseFormat(bus);
  const scraped = await metrics.serve(bus, settings);
  onStop(() => scraped?.stop());

  const timers = new Timers();
  const heartbeat = new Heartbeat(bus);
  const shared = [
    settings,
    secrets,
    log,
    bus,
    tracing,
    metrics,
    timers,
    heartbeat,
    new Workspaces(bus, blobs),
    new Readiness(),
  ];
  const providers = shared.map((useValue) => ({ provide: useValue.constructor, useValue }));
  const platform = { module: PlatformModule, global: true, providers, exports: providers };
  const app = await NestFactory.create<NestExpressApplication>(
    { module: ServiceModule, imports: [platform, service.module] },
    new ExpressAdapter(),
    { logger: log.forNest(), abortOnError: false, bodyParser: false, forceCloseConnections: true },
  );
  onStop(() => app.close());
  app.disable('x-powered-by');
  if (loans)
    app.use((request: IncomingMessage, _: unknown, next: () => void) => loans.withinRequest(request, next));
  service.configure?.(app);
  const transport = new StreamsTransport(bus, tracing, log);
  app
    .connectMicroservice({ strategy: transport }, { deferInitialization: true })
    .useGlobalFilters(new KeepErrors());
  const url = await listen(app, address);
  bus.presence.listensAt = [...addressesOf(app.getHttpServer()), ...(scraped?.addresses ?? [])];
  await app.startAllMicroservices();
  onStop(startSweeper(bus, timers.rules));

  await heartbeat.start(url);
  onStop(() => heartbeat.stop());
  log.info({ url, metrics_url: scraped?.url }, 'Started');
  return url;
}

async function listen(app: NestExpressApplication, { host, port }: ListenAddress): Promise<string> {
  await app.init();
  const server = app.getHttpServer();
  await new Promise<void>((resolve, reject) =>
    server.once('error', reject).listen(port, host, resolve),
  ).catch((error: unknown) => {
    const taken = messageOf(error).includes('EADDRINUSE');
    const cause = taken ? 'the port is taken. Stop what uses it, or choose' : `${messageOf(error)}. Choose`;
    throw new Problem('invalid', `Cannot listen on ${host}:${port}: ${cause} another address with --listen.`);
  });
  return urlOf({ host, port: (server.address() as AddressInfo).port });
}
