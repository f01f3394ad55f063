import { durationMs, presetOf, type Message } from '@convoke/contracts';
import { ruleFor } from '../../loop/approval-rules';
import type { Turn } from '../../loop/turn';
import type {
  AgentProcess,
  BridgeRequest,
  CollectedChanges,
  PermissionRequest,
} from '../../tools/agent-process';
import { SAVED, type OutsideAgent, type SaveArguments, type WantedWrite } from '../../tools/outside-agent';
import type { ToolContext, ToolResult } from '../../tools/tool';
import { rememberEffect } from './effects';
import { hasFileRule, holdUnasked, MAX_NAMED_FILES, type AllowedWrite } from './unasked-changes';

/** An agent may leave a command running, or want all its permissions first. Once it asks for more, it is soon served. */
const PATIENCE_WITH_MORE_ASKED_MS = 1000;
const LOOK_EVERY_MS = 250;
const COMMITS_DROPPED =
  "Your new git commits were dropped, since the team's approval rules could not be applied to them. That changes no file, and Convoke commits your files for you.";
const STILL_RUNNING = 'The agent has not reported the end of this command. What it changes is saved later.';

/** Changes that have been collected, and that nothing has recorded yet. Held ones have no `result`. */
export interface Unsaved {
  calls: SaveArguments[];
  result?: ToolResult;
  ids?: string[];
}

/** What a driver remembers of one process. It is lost with it, and the transcript stands in for it. */
export class Session implements OutsideAgent {
  /** The turn that serves it, or last did. */
  turn: Turn;
  /** How much of the transcript it has taken in. */
  told = 0;
  /** What its next prompt will say. */
  news: string[] = [];
  /** Why permissions were refused. ACP has no place for that in the answer. */
  refusals: string[] = [];
  unsaved: Unsaved | undefined;
  /** The latest that it wrote in this prompt. That is its answer if it ends on a tool call. */
  lastWords = '';
  /** The request that is at the gate, with the ids of its calls. */
  asked: { request: PermissionRequest | BridgeRequest; ids: string[]; allowed: Set<string> } | undefined;
  /** How long it has been served since it last called the model or asked for anything. */
  quietMs = 0;
  /** Fingerprints of the effects that earlier processes had, and that this one has not yet tried to repeat. */
  readonly earlierEffects: Set<string>;
  collectedAtMs = Date.now();
  private collectedMark: number | undefined = 0;
  private commands: PermissionRequest[] = [];
  private writes: AllowedWrite[] = [];

  constructor(
    turn: Turn,
    readonly process: AgentProcess,
  ) {
    this.turn = turn;
    this.earlierEffects = new Set(turn.actor.acp?.effects);
  }

  /** Whether its folder may differ from what is recorded. */
  get mayHaveChanges(): boolean {
    return this.collectedMark !== this.process.fileMark;
  }

  /** Passes on what the transcript has gained: results go to the requests that wait for them, and the rest is news. */
  takeIn(messages: Message[]): void {
    const results = new Map<string, string>();
    for (const message of messages) {
      if (message.role === 'user') this.news.push(message.text);
      if (message.role === 'tool') results.set(message.call_id, message.text);
    }
    this.told += messages.length;
    this.takeSaved(results);
    this.answer(results);
    // Whatever it is to be told, its folder must first show what was undone or merged.
    if (this.news.length > 0) this.collectedMark = undefined;
  }

  prompt(): void {
    this.process.prompt([...this.refusals.splice(0), ...this.news.splice(0)].join('\n\n'));
    this.quietMs = 0;
    this.lastWords = '';
    this.commands = [];
    this.writes = [];
  }

  /** Looks at its files. Whatever has changed is `unsaved` afterwards. */
  async collect(): Promise<void> {
    const result = await this.collectAround(this.turn.contextFor({ id: 'save' }));
    const { changes = [], folders = [], ignored = [], undone, hasCommits, alerts = [] } = result;
    if (this.unsaved) return;
    if (changes.length + folders.length + ignored.length + alerts.length === 0 && !undone && !hasCommits)
      return;
    const files = changes.slice(0, MAX_NAMED_FILES).map(({ path }) => path);
    this.unsaved = { calls: [{ files }], result };
  }

  changesOf(callId: string): ToolResult | undefined {
    return this.unsaved?.ids?.includes(callId) ? this.unsaved.result : undefined;
  }

  allowWrite(context: ToolContext, write: WantedWrite): boolean {
    const request = this.permit(context.callId);
    if (request) this.writes.push({ ...write, isExact: this.wasApproved(context) });
    return request !== undefined;
  }

  async runCommand(context: ToolContext): Promise<ToolResult | undefined> {
    const { turn, process } = this;
    const request = this.permit(context.callId);
    if (!request) return undefined;
    // Under cover of a command that one rule exempts, an agent could make the changes that another rule forbids.
    const isCover = !this.wasApproved(context) && ruleFor(turn, 'run_command') && hasFileRule(turn);
    if (this.isPreset || !isCover) this.commands.push(request);
    await process.resume();
    const result = await this.collectAround(
      context,
      () => (request.answer(true), this.waitFor(request, context)),
    );
    if (!result.changes?.length && !result.hasCommits) return result;
    const { arguments: args = {} } = context.actor.calls.find(({ id }) => id === context.callId) ?? {};
    return {
      ...result,
      async record(change, actor) {
        await result.record?.(change, actor);
        rememberEffect(actor, { name: 'run_command', arguments: args });
      },
    };
  }

  /** Only a preset is trusted to run just the command that it asked about, and to say when that has ended. */
  private get isPreset(): boolean {
    return presetOf(this.turn.agent.acp) !== undefined;
  }

  private wasApproved({ actor, callId }: ToolContext): boolean {
    return actor.calls.some(({ id, approval }) => id === callId && approval);
  }

  /** The permission request behind a call, unless the agent has given it up. */
  private permit(callId: string): PermissionRequest | undefined {
    const { request, ids, allowed } = this.asked ?? {};
    if (request?.type !== 'permission' || !ids?.includes(callId) || !this.process.requests.includes(request))
      return undefined;
    allowed?.add(callId);
    return request;
  }

  private async waitFor(request: PermissionRequest, { team, signal }: ToolContext): Promise<ToolResult> {
    const { process } = this;
    for (let untilMs = Date.now() + durationMs(team.sandbox.timeout); ;) {
      const outcome = request.outcome();
      if (outcome) return outcome;
      if (process.failure) return { failed: true, output: `The agent ${process.failure}` };
      if (process.requests.length > 0) untilMs = Math.min(untilMs, Date.now() + PATIENCE_WITH_MORE_ASKED_MS);
      if (process.isClosed || signal.aborted || Date.now() > untilMs) return { output: STILL_RUNNING };
      await process.changed(LOOK_EVERY_MS);
    }
  }

  /** Returns the changes that can be recorded at once. Those that must wait for a human become `unsaved`. */
  private async collectAround(
    context: ToolContext,
    work?: () => Promise<ToolResult>,
  ): Promise<CollectedChanges> {
    const { process } = this;
    const command = this.commands.length > 0;
    const result = await process.collect(context, async () => {
      const done = (await work?.()) ?? { output: '' };
      [this.collectedMark, this.collectedAtMs] = [process.fileMark, Date.now()];
      this.commands = this.commands.filter((each) => this.isPreset && !each.outcome());
      return done;
    });
    const { changes = [], output, failed, alerts } = result;
    const calls = await holdUnasked(this.turn, changes, { command, writes: this.writes });
    const written = new Set(changes.map(({ path }) => path));
    this.writes = this.writes.filter(({ path = '' }) => !written.has(path));
    // A commit can hold what the files no longer do, and no human is shown that.
    const dropsCommits =
      result.hasCommits && !command && (hasFileRule(this.turn) || ruleFor(this.turn, 'run_command'));
    if (dropsCommits) {
      process.discardCommits();
      this.news.push(COMMITS_DROPPED);
      this.collectedMark = undefined;
    }
    if (calls.length === 0)
      return dropsCommits ? { ...result, hasCommits: false, record: undefined } : result;
    this.unsaved = { calls };
    return { output, failed, alerts };
  }

  private takeSaved(results: Map<string, string>): void {
    const texts = this.unsaved?.ids?.flatMap((id) => results.get(id) ?? []) ?? [];
    if (texts.length === 0) return;
    this.unsaved = undefined;
    for (const text of texts.filter((each) => !each.startsWith(SAVED)))
      this.news.push(`Changes to files that you made without asking are not in your workspace. ${text}`);
  }

  private answer(results: Map<string, string>): void {
    const { asked } = this;
    if (!asked?.ids.every((id) => results.has(id))) return;
    this.asked = undefined;
    const { request, ids, allowed } = asked;
    const isWaiting = this.process.requests.includes(request);
    // Convoke's tool may have changed files that the agent's folder must show.
    if (request.type === 'bridge') this.collectedMark = undefined;
    if (request.type === 'bridge' && isWaiting)
      return request.answer(results.get(ids[0] as string) as string);
    const told = ids.flatMap((id, index) =>
      allowed.has(id) ? [] : [`Your call of ${request.calls[index]?.name}: ${results.get(id)}`],
    );
    if (request.type === 'bridge' || !isWaiting) return void this.news.push(...told);
    request.answer(told.length === 0);
    this.refusals.push(...told);
  }
}
