import { Bus, recordKind, type Change, type Rule } from '@convoke/bus';
import {
  hasEnded,
  listOf,
  SERVICES,
  taskHasEnded,
  TOP_ACTOR,
  type Run,
  type ServiceName,
  type Snapshot,
} from '@convoke/contracts';
import { actors, briefings, kindOf, startActor, wakeIfPolling } from '@convoke/domain/actors';
import { approvals } from '@convoke/domain/approvals';
import { tasks } from '@convoke/domain/board';
import { lacksSkills, skillsOf } from '@convoke/domain/definitions';
import {
  agentIn,
  conclusions,
  replayerOf,
  pendingRetries,
  runs,
  replayPlans,
  snapshots,
  teamIn,
} from '@convoke/domain/runs';
import { outcomeOfFiles, repositories, runWorkspaces, Workspaces } from '@convoke/domain/workspaces';
import { Tracing } from '@convoke/platform';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { exchangeOf, keepExchange } from '../conversations/history';
import { keepMemories } from '../conversations/memory';
import { beginningOf, type Beginning } from '../conversations/opening';
import { origins, StoredWorkspaces } from '../conversations/stored-workspaces';
import { clearAfterRun } from '../definitions/leftovers';
import { settleSetupNetwork } from './setup-network';

/** The manifest of the files that came with the request, kept while the run is being prepared. */
const arrivals = recordKind('arrival', { owner: 'manager', schema: () => z.string().nullable() });

/** A run's start and end. Each first does its slow, repeatable part, and then returns the rule that commits it. */
@Injectable()
export class RunLife {
  constructor(
    private readonly bus: Bus,
    private readonly stored: StoredWorkspaces,
    private readonly workspaces: Workspaces,
    private readonly tracing: Tracing,
  ) {}

  /** Asks for the next thing that a run needs before it can start, or else starts it. */
  async preparation(id: string, given?: string | null): Promise<Rule<void>> {
    const { read } = this.bus;
    const { run, snapshot } = await this.load(id);
    const attachments = given === undefined ? ((await read.get(arrivals(id))) ?? null) : given;
    const request = lacksSkills(snapshot)
      ? 'skills.requested'
      : snapshot.repository && !(await read.get(repositories(id))) && 'repository.requested';
    const next: Rule<void> | undefined = request
      ? (change) => void change.emit(request, {})
      : await settleSetupNetwork(this.bus, run, snapshot, attachments !== null);
    if (!next) return this.admission(run, snapshot, attachments);
    return (change) => {
      change.put(arrivals(id), attachments);
      return next(change);
    };
  }

  /** A retried run is prepared anew, unless the board has set its agents going already. */
  async preparationAgain(id: string): Promise<Rule<void>> {
    const { read } = this.bus;
    if ((await read.get(origins(id))) && !(await read.get(pendingRetries(id)))) return () => {};
    const [first] = await this.bus.log(id, '0', 1);
    return this.preparation(id, first?.event.type === 'run.requested' ? first.event.data.attachments : null);
  }

  private async admission(run: Run, snapshot: Snapshot, attachments: string | null): Promise<Rule<void>> {
    const { id } = run;
    if (run.retried && (await this.bus.read.get(pendingRetries(id))))
      return (change) => void change.emit('run.prepared_again', {});
    // A quick reply can come before the last run's files and answer are stored.
    const previous = run.previous ? await this.bus.read.get(runs(run.previous)) : undefined;
    if (previous && !hasEnded(previous.status))
      await this.bus.transact(previous.id, await this.ending(previous.id));

    const team = teamIn(snapshot, run.team);
    const agent = agentIn(team, run.agent);
    const { workspace, mounts, paths } = await this.stored.open(run, snapshot, attachments);
    const replay = snapshot.replay_of ? await this.bus.read.get(replayPlans(id)) : undefined;
    const beginning: Beginning = replay
      ? { messages: replay.opening }
      : await beginningOf(this.bus, run, snapshot, paths);

    return async (change) => {
      const [admitted, concluded] = await Promise.all([change.get(origins(id)), change.get(conclusions(id))]);
      if (admitted) return;
      change.put(runWorkspaces(id), workspace);
      if (concluded) return;
      change.put(origins(id), mounts);
      beginning.record?.(change);
      if (replay) change.wake(replayerOf(id));
      change.emit('run.started', { agent: agent.name, scripted: run.scripted });
      startActor(
        change,
        {
          id: TOP_ACTOR,
          kind: kindOf(team, agent),
          team: team.name,
          agent: agent.name,
          task: null,
          skills: skillsOf(snapshot, team.name, agent.name),
        },
        beginning.messages,
      );
    };
  }

  /** With `unsaved`, the reason why saving failed, the run ends without it. */
  async ending(id: string, unsaved?: string): Promise<Rule<void>> {
    const [{ run, snapshot }, conclusion, repository] = await Promise.all([
      this.load(id),
      this.bus.read.get(conclusions(id)),
      this.bus.read.get(repositories(id)),
    ]);
    if (!conclusion || hasEnded(run.status)) return () => {};
    if (repository && !repository.closed && !unsaved)
      return (change) => void change.emit('repository.close_requested', {});
    const [conflicts, files, exchange] = await Promise.all([
      unsaved ? [] : this.stored.save(run),
      unsaved ? undefined : outcomeOfFiles(this.bus, this.workspaces, id),
      exchangeOf(this.bus, run, conclusion),
    ]);
    const faults = [repository?.closed?.fault, files?.fault, listOf(conflicts, 10, '; ')]
      .filter(Boolean)
      .join('; ');
    const undelivered = unsaved ?? faults;
    if (!unsaved && !snapshot.replay_of) await keepMemories(this.bus, run, snapshot, exchange, conclusion);
    if (!snapshot.replay_of) await clearAfterRun(this.bus, run, snapshot);
    const outcome = {
      ...conclusion,
      status:
        undelivered && conclusion.status === 'completed' ? 'completed_with_failures' : conclusion.status,
      reason: [conclusion.reason, undelivered].filter(Boolean).join('; ') || null,
    };

    return async (change) => {
      const current = await change.require(runs(id));
      if (hasEnded(current.status)) return;
      change.put(runs(id), { ...current, ...outcome, ended_at: change.nowIso });
      keepExchange(change, run, exchange);
      for (const actor of await change.peekAll(actors)) {
        // It lists the conversation's files, and is of use only while its agent works.
        change.delete(briefings(id, actor.thread));
        wakeIfPolling(change, actor);
      }
      for (const text of files?.notices ?? []) change.emit('run.notice', { task: null, text });
      change.emit('run.ended', outcome, { except: await this.unconcerned(change, current) });
      change.retire(id);
      change.retire(run.conversation_key);
    };
  }

  /** The services that would do nothing on hearing of a run's end. No task or approval opens after its conclusion. */
  private async unconcerned(change: Change, run: Run): Promise<ServiceName[]> {
    const [board, asked] = await Promise.all([change.peekAll(tasks), change.peekAll(approvals)]);
    const idle: Partial<Record<ServiceName, boolean>> = {
      gateway: run.unheard && !run.retried,
      manager: !this.tracing.enabled,
      'team-leader': board.every(({ status }) => taskHasEnded(status)),
      approval: asked.every(({ status }) => status !== 'pending'),
    };
    return SERVICES.filter((service) => idle[service]);
  }

  private async load(id: string): Promise<{ run: Run; snapshot: Snapshot }> {
    const [run, snapshot] = await Promise.all([
      this.bus.read.get(runs(id)),
      this.bus.read.get(snapshots(id)),
    ]);
    if (!run || !snapshot) throw new Error(`There is no run ${id}`);
    return { run, snapshot };
  }
}
