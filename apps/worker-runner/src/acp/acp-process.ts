import { randomBytes, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentProcess, AgentRequest, AgentStart, ToolContext, ToolResult } from '@convoke/agent';
import { clip, messageOf, shellWord } from '@convoke/contracts';
import type { Tracing } from '@convoke/platform';
import type { Command, Mount } from '@convoke/sandbox';
import { MOUNT_POINT } from '@convoke/workspace';
import { lastLines } from '../commands/setup-report';
import type { Ready, TaskSandbox } from '../commands/task-sandbox';
import { AcpClient } from './acp-client';
import type { ActivityLog } from './activity-log';
import { bridge, bridgeServer } from './bridge';
import { modelProxy } from './model-proxy';
import type { Launch, LaunchOptions } from './presets/launch';
import { Reports } from './reports';
import { RequestQueue } from './request-queue';

const START_MS = 60_000;
const CANCEL_MS = 5000;
/** Agents drop their model call when they are cancelled. One that waits for it instead is answered after this. */
const CANCEL_MODEL_CALLS_MS = 500;
/** An agent's connection breaks a moment before its exit is known, and that says more. */
const EXIT_MS = 500;
/** A timer that ran out while it was frozen may now give up a call, whose result must then come as a message. */
const THAW_MS = 250;
const SHOWN_LINES = 10;

export interface ProcessParts extends AgentStart {
  sandbox: TaskSandbox;
  log: ActivityLog;
  tracing: Tracing;
  /** Only then does it matter which changes came before a request for permission. */
  hasRules: boolean;
  redact: (text: string) => string;
  mounts: Mount[];
  launch(place: Pick<LaunchOptions, 'home' | 'proxyUrl' | 'token' | 'bridge'>): Launch;
  /** It is frozen, is served again, or is gone. */
  onState(state: 'held' | 'served' | 'closed'): void;
}

/** One outside agent in its task's sandbox. */
export class AcpProcess implements AgentProcess {
  readonly id = randomUUID();
  reply: AgentProcess['reply'];
  failure: string | undefined;
  isClosed = false;
  private readonly reports: Reports;
  private readonly queue = new RequestQueue(
    (request) => this.noteRequest(request),
    (fault) => this.fail(fault),
  );
  private running: { ready: Ready; command: Command; client: AcpClient } | undefined;
  private opening: Promise<void> = Promise.resolve();
  /** Settles when the open prompt ends. */
  private prompting: Promise<void> | undefined;
  private isCancelled = false;
  private freezing: Promise<void> | undefined;
  private marks = 0;
  private notify = () => {};

  constructor(private readonly parts: ProcessParts) {
    this.reports = new Reports(parts.log, parts.tracing, parts.traceparent);
  }

  get requests(): AgentRequest[] {
    return this.queue.requests;
  }

  get isBusy(): boolean {
    return this.reports.isBusy;
  }

  get fileMark(): number {
    return this.marks + this.reports.endedCalls;
  }

  /** It does not wait for the agent to be ready. If that goes wrong, `failure` says so. */
  async start(context: ToolContext): Promise<void> {
    const { parts, queue, reports } = this;
    const token = `convoke-${randomBytes(24).toString('hex')}`;
    const ready = await parts.sandbox.host(context, {
      mounts: parts.mounts,
      exits: { model: modelProxy(token, parts.spec, queue), bridge: bridge(parts.tools, queue) },
      // A failure stands, though what caused it may have taken the sandbox along.
      onClose: () => this.failure ?? this.markClosed(),
    });
    const { sandbox } = ready;
    const proxyUrl = `http://127.0.0.1:${sandbox.ports.model}`;
    const server = bridgeServer(sandbox.ports.bridge as number);
    const launch = parts.launch({ home: sandbox.home, proxyUrl, token, bridge: { ...server, env: {} } });
    const { command, channel } = await sandbox.startOnChannel(
      `exec ${[launch.command, ...launch.args].map(shellWord).join(' ')}`,
      {
        OPENAI_BASE_URL: `${proxyUrl}/v1`,
        OPENAI_API_KEY: token,
        ANTHROPIC_BASE_URL: proxyUrl,
        ANTHROPIC_API_KEY: token,
        ...launch.env,
      },
    );
    const onFault = (fault: string) => this.fail(fault);
    const client = new AcpClient(channel, {
      queue,
      reports,
      onChange: () => this.notify(),
      onFault,
      redact: parts.redact,
    });
    this.running = { ready, command, client };
    void command.ended.then(() => this.fail(`ended before its work was done. ${command.ending}`));

    const late = setTimeout(onFault, START_MS, `did not open an ACP session in ${START_MS / 1000}s.`);
    const mcpServers = launch.hasBridge ? [] : [server];
    this.opening = client
      .openSession({ cwd: MOUNT_POINT, mcpServers, _meta: launch.sessionMeta }, launch.mode)
      .catch((error: unknown) => this.failFor('could not open an ACP session', error))
      .finally(() => clearTimeout(late));
  }

  changed(withinMs: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, withinMs);
      this.notify = () => (clearTimeout(timer), resolve());
    });
  }

  prompt(text: string): void {
    this.reply = undefined;
    this.isCancelled = false;
    this.reports.lastWords = '';
    this.queue.isOpen = true;
    this.prompting = this.converse(text);
  }

  async cancel(): Promise<boolean> {
    const { prompting, queue } = this;
    if (!prompting) return true;
    await this.opening;
    this.isCancelled = true;
    this.running?.client.cancel();
    queue.isOpen = false;
    queue.turnDown(({ type }) => type !== 'model');
    const endsWithin = (ms: number) =>
      Promise.race([prompting.then(() => true), sleep(ms, false, { ref: false })]);
    if (await endsWithin(CANCEL_MODEL_CALLS_MS)) return true;
    queue.turnDown();
    return endsWithin(CANCEL_MS);
  }

  async takeWords(): Promise<string> {
    await this.parts.log.flush();
    return this.reports.takeWords();
  }

  collect(context: ToolContext, work = (): Promise<ToolResult> => Promise.resolve({ output: '' })) {
    return this.parts.sandbox.act(context, work);
  }

  discardCommits(): void {
    this.running?.ready.checkout?.discardCommits();
  }

  fail(why: string): void {
    if (this.failure ?? this.isClosed) return;
    const { command, client } = this.running ?? {};
    const said = lastLines(this.parts.redact(command?.takeOutput() ?? ''), SHOWN_LINES);
    this.failure = said ? `${why}\nIts last output:\n${said}` : why;
    command?.stop('Stopped.');
    client?.close();
    this.endPrompt();
  }

  hold(): void {
    this.freezing ??= this.running?.ready.sandbox.freeze(true).catch(() => {});
    this.parts.onState('held');
  }

  async resume(): Promise<void> {
    if (!this.freezing) return;
    this.freezing = undefined;
    this.parts.onState('served');
    await this.running?.ready.sandbox.freeze(false).catch(() => {});
    if (this.requests.some(({ type }) => type === 'bridge')) await sleep(THAW_MS);
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    this.markClosed();
    await this.parts.sandbox.close();
  }

  private async converse(text: string): Promise<void> {
    await this.opening;
    const client = this.running?.client;
    if (!client || this.failure) return;
    client.resetLimits();
    try {
      const stopReason = await client.prompt(text);
      // The SDK hands over an answer sooner than the updates that came just before it.
      await sleep(0);
      if (!this.isCancelled) this.reply = { text: this.reports.lastWords.trim(), stopReason };
    } catch (error) {
      if (!this.isCancelled) await this.failFor('failed', error);
    }
    this.endPrompt();
  }

  private endPrompt(): void {
    this.prompting = undefined;
    this.queue.isOpen = false;
    this.queue.turnDown();
    this.reports.endPrompt();
    this.marks++;
    this.notify();
  }

  private noteRequest({ type }: AgentRequest): void {
    if (type === 'model') {
      this.running?.client.resetLimits();
      this.reports.lastWords = '';
    } else if (type === 'bridge' || this.parts.hasRules) this.marks++;
    this.notify();
  }

  private async failFor(what: string, error: unknown): Promise<void> {
    const { code, data } = error as { code?: unknown; data?: unknown };
    if (typeof code !== 'number') await sleep(EXIT_MS);
    const detail = data === undefined ? '' : ` ${JSON.stringify(data)}`;
    this.fail(`${what}: ${clip(messageOf(error) + detail, 1500)}`);
  }

  private markClosed(): void {
    this.isClosed = true;
    this.running?.client.close();
    this.parts.log.close();
    this.parts.onState('closed');
    this.notify();
  }
}
