import type { SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import { clipMiddle, oneLine, type Todo } from '@convoke/contracts';
import { ATTRIBUTES, type Tracing } from '@convoke/platform';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { ActivityLog } from './activity-log';
import { hasCommand, isBridgeCall, isHarmless, outputOf } from './tool-calls';

const MAX_OPEN_CALLS = 200;
const MAX_WORDS_CHARS = 100_000;
const MAX_OUTPUT_CHARS = 2000;
const MAX_TITLE_CHARS = 200;
const MAX_TODOS = 50;
/** By then a call has its title, and has asked for permission if it is going to. */
const ANNOUNCE_AFTER_MS = 1000;

/** opencode sends its plan as the input of a tool. */
const planAsToolSchema = z.object({ todos: z.array(z.object({ content: z.string(), status: z.string() })) });

/** One of an agent's own tool calls, with all that it has said of it. */
export interface ReportedCall {
  report: ToolCallUpdate;
  startMs: number;
  /** Convoke has it as a call of its own, and logs that. */
  isGated?: boolean;
  isAnnounced?: boolean;
  outcome?: { failed: boolean; output: string };
}

/** What an agent says of its own work. It is shown, and it says when to look at its files. No rule rests on it. */
export class Reports {
  /** How many tool calls have ended that may have changed a file. */
  endedCalls = 0;
  /** What it has written in this prompt since its last tool call or model call began. */
  lastWords = '';
  private words = '';
  private writingSinceMs: number | undefined;
  private readonly open = new LRUCache<string, ReportedCall>({ max: MAX_OPEN_CALLS });

  constructor(
    private readonly log: ActivityLog,
    private readonly tracing: Tracing,
    private readonly traceparent: string,
  ) {}

  get isBusy(): boolean {
    return this.open.size > 0;
  }

  take(update: SessionUpdate): void {
    if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text')
      this.say(update.content.text);
    if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
      const isOver = update.status === 'completed' || update.status === 'failed';
      // An agent may add to a call that has ended.
      if (update.sessionUpdate === 'tool_call_update' && !this.open.has(update.toolCallId)) return;
      const call = this.merge(update);
      if (isOver) this.end(call, { failed: update.status === 'failed', output: outputOf(call.report) });
      else if (update.status === 'in_progress' && !call.isAnnounced) this.announce(call);
    }
    if (update.sessionUpdate === 'plan') this.showPlan(update.entries);
  }

  /** Whether it has announced a command, and has yet to report the command's input. */
  owesInput(toolCallId: string): boolean {
    const report = this.open.get(toolCallId)?.report;
    return report?.kind === 'execute' && report.status === 'pending' && !hasCommand(report);
  }

  /** Updates are partial, and so is the call in a permission request. */
  merge(update: ToolCallUpdate): ReportedCall {
    const known = this.open.get(update.toolCallId);
    const call = known ?? { report: { toolCallId: update.toolCallId }, startMs: Date.now() };
    const rawInput: unknown = { ...Object(call.report.rawInput), ...Object(update.rawInput) };
    const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    Object.assign(call.report, Object.fromEntries(given), { rawInput });
    this.open.set(update.toolCallId, call);
    if (!known) this.endMessage();
    if (!known) this.lastWords = '';
    return call;
  }

  end(call: ReportedCall, outcome: NonNullable<ReportedCall['outcome']>): void {
    const { report, isGated, startMs } = call;
    call.outcome = outcome;
    this.open.delete(report.toolCallId);
    if (!isHarmless(report)) this.endedCalls++;
    if (isGated || isBridgeCall(report)) return;
    const plan = planAsToolSchema.safeParse(report.rawInput).data;
    if (plan) return this.showPlan(plan.todos);
    const about = { ...aboutCall(report), status: outcome.failed ? 'failed' : 'ok' } as const;
    const output = clipMiddle(outcome.output, MAX_OUTPUT_CHARS);
    this.log.add('acp.tool', { ...about, output });
    this.trace(`execute_tool ${about.kind}`, startMs, outcome.failed, {
      [ATTRIBUTES.operation]: 'execute_tool',
      [ATTRIBUTES.toolName]: about.kind,
      [ATTRIBUTES.toolCallId]: about.call_id,
    });
  }

  /** At the end of a prompt, whatever it has left open is over. */
  endPrompt(): void {
    this.endMessage();
    for (const call of [...this.open.values()])
      this.end(call, { failed: true, output: 'It reported no end.' });
  }

  takeWords(): string {
    const { words } = this;
    this.words = '';
    return words.trim();
  }

  private say(text: string): void {
    this.writingSinceMs ??= Date.now();
    if (this.words.length < MAX_WORDS_CHARS) this.words += text;
    if (this.lastWords.length < MAX_WORDS_CHARS) this.lastWords += text;
    this.log.say(text);
  }

  private announce(call: ReportedCall): void {
    call.isAnnounced = true;
    setTimeout(() => {
      if (!call.isGated && !call.outcome && !isBridgeCall(call.report))
        this.log.add('acp.tool', { ...aboutCall(call.report), status: 'started' });
    }, ANNOUNCE_AFTER_MS).unref();
  }

  private showPlan(entries: { content: string; status: string }[]): void {
    const todos = entries.slice(0, MAX_TODOS).map(({ content, status }): Todo => ({
      text: oneLine(content, MAX_TITLE_CHARS),
      status: status === 'pending' || status === 'in_progress' ? status : 'done',
    }));
    this.log.add('todos.updated', { todos });
    this.trace('plan', Date.now());
  }

  private endMessage(): void {
    if (this.writingSinceMs !== undefined) this.trace('message', this.writingSinceMs);
    this.writingSinceMs = undefined;
  }

  private trace(
    name: string,
    startMs: number,
    failed = false,
    attributes: Record<string, string> = {},
  ): void {
    const error = failed ? 'tool_error' : undefined;
    this.tracing.record({ name, kind: 'internal', parent: this.traceparent, startMs, error, attributes });
  }
}

const aboutCall = ({ toolCallId, kind, title }: ToolCallUpdate) => ({
  call_id: oneLine(toolCallId, MAX_TITLE_CHARS),
  kind: kind ?? 'other',
  title: oneLine(title ?? '', MAX_TITLE_CHARS),
});
