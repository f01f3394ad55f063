import { createHash } from 'node:crypto';
import { Bus, randomId, type Change } from '@convoke/bus';
import {
  DEFAULT_BUDGET,
  Problem,
  RECORDING_VERSION,
  type FileWrite,
  type Principal,
  type Run,
  type RunRequest,
  type Snapshot,
  type TaskOrder,
} from '@convoke/contracts';
import { asOfNow } from '@convoke/domain/access';
import { addressees, steer } from '@convoke/domain/actors';
import { markOf, taskFolder } from '@convoke/domain/board';
import { addToDay } from '@convoke/domain/budget';
import { blobPrefix, conversationKey, deletions, latestRuns } from '@convoke/domain/conversations';
import { identified, personId } from '@convoke/domain/definitions';
import {
  conclusions,
  recordedInputs,
  playbacks,
  recordingVersions,
  RUN_INDEX,
  runIndexMember,
  runs,
  replayPlans,
  snapshots,
  teamIn,
  traceparentOf,
  type RecordedInput,
  type ReplayPlan,
} from '@convoke/domain/runs';
import {
  isFromTeam,
  journals,
  lastRunOnRepository,
  repositories,
  Workspaces,
} from '@convoke/domain/workspaces';
import { ATTRIBUTES, newSpanId, newTraceId, Secrets, Tracing } from '@convoke/platform';
import { loadManifest } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { refuseRole } from '../access/access';
import { Channels } from '../../chat/core/channels/channels';
import { Overload } from './overload';
import { Snapshots, type Target } from './snapshots';

const IDEMPOTENCY_WINDOW_MS = 24 * 3_600_000;
const MAX_ROUNDS = 50;
const TRACEPARENT = /^00-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-([0-9a-f]{2})$/;

export interface Envelope {
  human: Principal;
  request: RunRequest;
  /** Repeats with the same key are one request. */
  idempotencyKey?: string;
  traceparent?: string;
  /** A client is about to follow the run. */
  attach?: boolean;
  replyTo?: Run['reply_to'];
  /** The group chat in which it is asked. */
  group?: string;
  firstTask?: TaskOrder;
  /** For a run that plays a recording. */
  replay?: { target: Target; scripted: boolean; plan: ReplayPlan; inputs: RecordedInput[] };
}

/** A request that has passed its checks, and whose files can now be stored under `prefix`. */
export interface Prepared extends Envelope, Target {
  startMs: number;
  conversation: string;
  key: string;
  prefix: string;
  /** The conversation's latest run before any file was stored. */
  latestBefore: string | undefined;
}

export interface Accepted {
  run: string;
  /** False if the request steered the conversation's live run. */
  started: boolean;
}

const digest = (...parts: unknown[]) => createHash('sha256').update(JSON.stringify(parts)).digest('hex');

/** Turns a request into a run, or into a message to the run that is live in its conversation. */
@Injectable()
export class Intake {
  constructor(
    private readonly bus: Bus,
    private readonly snapshots: Snapshots,
    private readonly secrets: Secrets,
    private readonly tracing: Tracing,
    private readonly workspaces: Workspaces,
    private readonly overload: Overload,
    private readonly channels: Channels,
  ) {}

  async prepare(envelope: Envelope): Promise<Prepared> {
    const { human, request, idempotencyKey } = envelope;
    const startMs = Date.now();
    const asked = envelope.replay?.target ?? (await this.snapshots.targetOf(human, request));
    const teams = await Promise.all(asked.snapshot.teams.map((team) => identified(this.bus, team)));
    const snapshot = { ...asked.snapshot, teams };
    const target = { ...asked, snapshot, team: teamIn(snapshot, asked.team.name) };
    const fresh = {
      fingerprint: digest(request),
      // A name that was given is not kept here, where it would outlast the conversation's deletion.
      conversation: `chat-${randomId()}`,
    };
    const id = digest(personId(human), idempotencyKey);
    const first = idempotencyKey
      ? await this.bus.transact(`request-${id}`, () => fresh, {
          operation: { id, rememberMs: IDEMPOTENCY_WINDOW_MS },
        })
      : fresh;
    if (first.fingerprint !== fresh.fingerprint)
      throw new Problem('conflict', 'This Idempotency-Key was used for another request. Use a new key.');
    const conversation = request.conversation ?? first.conversation;
    const key = await conversationKey(this.bus, human, target.team, target.agent, conversation);

    return {
      ...envelope,
      ...target,
      startMs,
      conversation,
      key,
      prefix: blobPrefix(target.team, key),
      latestBefore: await this.bus.read.get(latestRuns(key)),
    };
  }

  async accept(prepared: Prepared, attachments: string | null): Promise<Accepted> {
    const { bus } = this;
    const { human, key, idempotencyKey } = prepared;
    // An upload can outlast the access with which it began.
    const now = await asOfNow(bus, human);
    if (!now) throw new Problem('unauthenticated', `The access of ${human.name} has ended.`);
    refuseRole(now, 'operator');
    const operation = idempotencyKey
      ? { id: `accept:${digest(personId(human), idempotencyKey)}`, rememberMs: IDEMPOTENCY_WINDOW_MS }
      : undefined;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const repeated = operation && (await bus.resultOf<Accepted>(key, operation));
      if (repeated) return repeated;
      const latest = await bus.read.get(latestRuns(key));
      if (attachments || prepared.request.repository) await this.refuseIfDeletedSince(prepared, latest);
      const live = latest && !(await bus.read.get(conclusions(latest))) ? latest : undefined;
      if (!live) await this.overload.refuseNewRun();
      const run = live ? undefined : await this.draft(prepared, latest);
      const snapshot = run && (await this.withRepository(prepared, latest));
      const id = live ?? (run as Run).id;
      if (prepared.attach) await bus.presence.attach(id);
      try {
        const rule = async (change: Change): Promise<Accepted> => {
          if (await change.get(deletions(key)))
            throw new Problem('conflict', 'This conversation is being deleted. Try again in a moment.');
          if ((await change.get(latestRuns(key))) !== latest) throw new Overtaken();
          // A guard would bring an ended run back from its archive. A retry writes the record above, so none is needed.
          const concluded = latest && (await change[live ? 'get' : 'peek'](conclusions(latest)));
          if ((concluded ? undefined : latest) !== live) throw new Overtaken();
          await (run && snapshot
            ? this.start(change, { ...prepared, snapshot }, run, attachments)
            : this.steer(change, prepared, attachments));
          return { run: id, started: run !== undefined };
        };
        const accepted = await bus.transact(id, rule, { operation });
        if (run && accepted.run === id) this.trace(prepared, run);
        return accepted;
      } catch (error) {
        if (!(error instanceof Overtaken)) throw error;
      }
    }
    throw new Problem(
      'overloaded',
      'Too many requests are arriving in this conversation at once. Try again.',
    );
  }

  /** Deleting a conversation removes all its blobs, also those of a request that is still arriving. */
  private async refuseIfDeletedSince({ latestBefore }: Prepared, latest?: string): Promise<void> {
    if (!latestBefore || latestBefore === latest) return;
    if (!latest || !(await this.bus.read.get(runs(latestBefore))))
      throw new Problem(
        'conflict',
        'This conversation was deleted while its files were arriving. Send the request again.',
      );
  }

  /** A conversation that was sent a repository goes on with it, though a later request brings none. */
  private async withRepository({ snapshot, request, replay }: Prepared, latest?: string): Promise<Snapshot> {
    if (request.repository || replay) return snapshot;
    const last = await lastRunOnRepository(this.bus, latest);
    const earlier = last && (await this.bus.read.get(snapshots(last.id)));
    return earlier && !isFromTeam(earlier)
      ? { ...snapshot, repository: { from_conversation: true } }
      : snapshot;
  }

  /** Whether a live run already works on this commit, or on what its conversation has built on it. */
  private async hasCommit(run: string, commit: string): Promise<boolean> {
    const { read } = this.bus;
    const [snapshot, record] = await Promise.all([read.get(snapshots(run)), read.get(repositories(run))]);
    const sent =
      snapshot?.repository && 'commit' in snapshot.repository ? snapshot.repository.commit : undefined;
    return [sent, record?.base, record?.origin, record?.known].includes(commit);
  }

  private async draft(
    {
      human,
      request,
      snapshot,
      team,
      agent,
      standalone,
      conversation,
      key,
      traceparent,
      replyTo,
      group,
      replay,
    }: Prepared,
    previous: string | undefined,
  ): Promise<Run> {
    const { daily, monthly, ...own } = team.budget;
    const budget = { ...DEFAULT_BUDGET, ...own, ...request.budget };
    const [, traceId = newTraceId(), flags = '01'] = TRACEPARENT.exec(traceparent ?? '') ?? [];
    const callsModels = !replay || 'fork' in replay.plan.then;
    const scripted = callsModels && (await this.snapshots.checkModels(snapshot, budget));
    return {
      // Recorded replies name tasks, so a replay's tasks must get the same ids.
      id: this.bus.keys.newRunId(key, snapshot.replay_of && markOf(snapshot.replay_of)),
      team: team.name,
      team_uid: team.uid,
      agent,
      standalone,
      task: this.secrets.redact(request.task),
      conversation,
      conversation_key: key,
      memory_key: request.memory_of
        ? await conversationKey(this.bus, human, team, agent, request.memory_of)
        : key,
      previous: previous ?? null,
      requester: human,
      group,
      reply_to: replyTo && { ...replyTo, progress: team.progress ?? replyTo.progress },
      unheard: !replyTo && !(await this.channels.all()).some(({ team_room }) => team_room),
      status: 'running',
      reason: null,
      answer: null,
      budget,
      require_plan_approval: request.require_plan_approval ?? false,
      scripted: scripted || (replay?.scripted ?? false),
      trace: { trace_id: traceId, span_id: newSpanId(), sampled: (Number.parseInt(flags, 16) & 1) === 1 },
      created_at: new Date().toISOString(),
      ended_at: null,
    };
  }

  private start(
    change: Change,
    { snapshot, key, firstTask, replay }: Prepared,
    run: Run,
    attachments: string | null,
  ): void {
    change.traceparent = traceparentOf(run);
    change.put(runs(run.id), run);
    change.put(snapshots(run.id), { ...snapshot, first_task: firstTask });
    change.put(latestRuns(key), run.id);
    change.put(recordingVersions(run.id), RECORDING_VERSION);
    if (replay) {
      change.put(replayPlans(run.id), replay.plan);
      change.put(playbacks(run.id), { given: 0, cue: null });
      for (const input of replay.inputs) change.append(recordedInputs(run.id), input);
    }
    change.index(RUN_INDEX, runIndexMember(run));
    addToDay(change, this.bus.keys, run, 'runs', 1);
    change.emit('run.requested', { by: run.requester.name, team: run.team, task: run.task, attachments });
  }

  private async steer(
    change: Change,
    { human, request, replyTo }: Prepared,
    attachments: string | null,
  ): Promise<void> {
    const run = await change.require(runs(change.space));
    // Taking the text alone would silently drop a file, a limit or a safeguard.
    if (
      (attachments && !replyTo) ||
      (request.repository && !(await this.hasCommit(run.id, request.repository.commit))) ||
      request.budget ||
      (request.require_plan_approval && !run.require_plan_approval)
    ) {
      throw new Problem(
        'conflict',
        `${run.id} is still live in this conversation, and takes only text. Wait for it or cancel it, then send files, another commit or settings.`,
      );
    }
    // In a chat, several files are several messages. Those that come late go where they can overwrite no agent's work.
    const folder = `${taskFolder(run.id, null)}/attachments`;
    const late = [...(await loadManifest(this.workspaces.blobs, attachments))].map(
      ([path, entry]): FileWrite => [`${folder}/${path}`, entry],
    );
    if (late.length > 0) change.append(journals(run.id), late);
    const text = late.length > 0 ? `${request.task}\n(In the folder ${folder}/)` : request.task;
    for (const top of await addressees(change, run))
      await steer(change, top, human.name, this.secrets.redact(text));
  }

  private trace({ startMs, traceparent = '' }: Prepared, run: Run): void {
    this.tracing.record({
      name: 'request',
      kind: 'server',
      id: run.trace.span_id,
      parent: TRACEPARENT.test(traceparent) ? traceparent : { traceId: run.trace.trace_id },
      startMs,
      attributes: { [ATTRIBUTES.runId]: run.id, [ATTRIBUTES.conversationId]: run.conversation_key },
    });
  }
}

/** The conversation moved on between the look and the commit. */
class Overtaken extends Error {}
