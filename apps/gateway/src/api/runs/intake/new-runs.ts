import { Bus, type Change } from '@convoke/bus';
import { DEFAULT_BUDGET, RECORDING_VERSION, type Run, type Snapshot } from '@convoke/contracts';
import { markOf } from '@convoke/domain/board';
import { addToDay } from '@convoke/domain/budget';
import { conversationKey, latestRuns } from '@convoke/domain/conversations';
import {
  recordedInputs,
  playbacks,
  recordingVersions,
  RUN_INDEX,
  runIndexMember,
  runs,
  replayPlans,
  snapshots,
  traceparentOf,
} from '@convoke/domain/runs';
import { isFromTeam, lastRunOnRepository } from '@convoke/domain/workspaces';
import { ATTRIBUTES, newSpanId, newTraceId, Secrets, Tracing } from '@convoke/platform';
import { Injectable } from '@nestjs/common';
import { Channels } from '../../../chat/core/channels/channels';
import { Snapshots } from '../snapshots';
import type { Prepared } from './request';

const TRACEPARENT = /^00-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-([0-9a-f]{2})$/;

/** Makes the records of a run that a request starts. */
@Injectable()
export class NewRuns {
  constructor(
    private readonly bus: Bus,
    private readonly snapshots: Snapshots,
    private readonly secrets: Secrets,
    private readonly tracing: Tracing,
    private readonly channels: Channels,
  ) {}

  async draft(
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
      definitions,
    }: Prepared,
    previous: string | undefined,
  ): Promise<Run> {
    const { daily, monthly, ...own } = team.budget;
    const budget = { ...DEFAULT_BUDGET, ...own, ...request.budget };
    const [, traceId = newTraceId(), flags = '01'] = TRACEPARENT.exec(traceparent ?? '') ?? [];
    const callsModels = !replay || 'fork' in replay.plan.then;
    const scripted = callsModels && (await this.snapshots.checkModels(snapshot, agent, budget));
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
      unheard: !replyTo && !(await this.channels.all(definitions)).some(({ team_room }) => team_room),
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

  /** A conversation that was sent a repository goes on with it, though a later request brings none. */
  async withRepository(
    { human, by = human, snapshot, request, replay }: Prepared,
    latest?: string,
  ): Promise<Snapshot> {
    if (request.repository || replay) return snapshot;
    const last = await lastRunOnRepository(this.bus, latest);
    const earlier = last && (await this.bus.read.get(snapshots(last.id)));
    if (!earlier) return snapshot;
    const { repository } = earlier;
    if (isFromTeam(earlier)) return isFromTeam(snapshot) ? { ...snapshot, repository } : snapshot;
    // Anyone else builds on the commits that the conversation has, and makes the server read no more.
    const mayRead = human.role === 'admin' && by.name === human.name;
    return {
      ...snapshot,
      repository: mayRead && repository && 'named' in repository ? repository : { from_conversation: true },
    };
  }

  start(
    change: Change,
    { human, by = human, snapshot, key, firstTask, replay }: Prepared,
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
    change.emit('run.requested', { by: by.name, team: run.team, task: run.task, attachments });
  }

  trace({ startMs, traceparent = '' }: Prepared, run: Run): void {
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
