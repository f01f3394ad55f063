import { Bus, Change, isOutage } from '@convoke/bus';
import {
  Problem,
  runGitSchema,
  type EventOf,
  type GitJob,
  type GitResult,
  type RunEvent,
  type Snapshot,
  type Team,
} from '@convoke/contracts';
import { deliver, kindOf } from '@convoke/domain/actors';
import { agentIn, conclude, conclusions, runs, snapshots, teamIn } from '@convoke/domain/runs';
import {
  branches,
  isFromTeam,
  MAIN,
  packs,
  repositories,
  UNUSABLE_REPOSITORY,
  Workspaces,
} from '@convoke/domain/workspaces';
import { Secrets, Settings } from '@convoke/platform';
import { Files } from '@convoke/workspace';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { Commands } from '../commands/commands';
import { whileRunLasts } from '../while-run-lasts';
import { close, deliverTo, propose } from './delivery';
import { mergeAll, type MergeCheck } from './merging';
import { Opening } from './opening';
import { Repositories } from './repositories';
import { RunRepository } from './run-repository';
import { abort, fork, remove } from './worktrees';

/** Git work that no worker's turn is there to do. Every step of it can be done twice. */
@Controller()
export class GitController {
  private readonly opening: Opening;

  constructor(
    private readonly bus: Bus,
    workspaces: Workspaces,
    private readonly repositories: Repositories,
    private readonly commands: Commands,
    private readonly settings: Settings,
    private readonly secrets: Secrets,
  ) {
    this.opening = new Opening(bus, workspaces, repositories, settings, secrets);
  }

  @EventPattern('repository.requested')
  async requested(event: EventOf<'repository.requested'>) {
    const { run, snapshot, team } = await this.load(event.run);
    try {
      const { record, packs: keys, committed_keys } = await this.opening.open(run, snapshot, team);
      await this.bus.handle(event, async (change) => {
        if (await change.get(conclusions(run.id))) return;
        change.put(repositories(run.id), record);
        if (committed_keys)
          change.put(snapshots(run.id), { ...(await change.require(snapshots(run.id))), committed_keys });
        change.put(branches(run.id, MAIN), { worktree: MAIN, head: record.base, conflict: null });
        for (const key of keys) change.append(packs(run.id), key);
        for (const text of record.notes ?? []) change.emit('run.notice', { task: null, text });
        change.emit('repository.opened', { commit: record.base });
      });
    } catch (error) {
      const reason = `${UNUSABLE_REPOSITORY}: ${this.causeOf(error)}`;
      await this.bus.handle(event, (change) => conclude(change, { status: 'failed', answer: null, reason }));
    }
  }

  @EventPattern('git.requested')
  async jobRequested(event: EventOf<'git.requested'>) {
    const { actor, call_id, job } = event.data;
    const { run, snapshot, team } = await this.load(event.run);
    await this.whileRunLasts(event, async (repository, signal) => {
      if (job.type === 'propose') {
        const proposal = await propose(
          repository,
          run,
          this.pushAddress(snapshot, team)?.replace(/(?<=:\/\/)[^/]*@/, ''),
          (text) => this.secrets.redact(text),
        );
        const top = { id: actor, kind: kindOf(team, agentIn(team, run.agent)) };
        return this.bus.handle(event, (change) =>
          deliver(change, top, { type: 'proposal', call_id, ...proposal }),
        );
      }
      const { check: command } = team.repository ?? {};
      const check = command
        ? (files: Files) =>
            this.commands.check(command, files, { run, team, signal, network: false, skills: [] })
        : undefined;
      const result = await perform(repository, job, check).catch((error: unknown) => ({
        failed: true,
        output: this.causeOf(error),
      }));
      return this.bus.handle(event, (change) =>
        change.emit('git.finished', {
          ...event.data,
          result: { ...result, output: this.secrets.redact(result.output) },
        }),
      );
    });
  }

  @EventPattern('repository.close_requested')
  async closeRequested(event: EventOf<'repository.close_requested'>) {
    const { run, snapshot, team } = await this.load(event.run);
    const repository = await this.repositories.open(run.id, () => {});
    if (repository.parts.record.closed) return;
    const closed = await close(repository, run, snapshot);
    const { repository: source } = snapshot;
    const place =
      source && 'named' in source
        ? { ...source.named, push: false }
        : isFromTeam(snapshot) && team.repository;
    if (place) {
      try {
        closed.pushed = await deliverTo(
          place,
          this.pushAddress(snapshot, team),
          repository,
          closed,
          this.settings.env,
        );
      } catch (error) {
        const fault = `The branch is kept with the run, and was not delivered: ${this.causeOf(error)}`;
        closed.fault = [closed.fault, fault].filter(Boolean).join('; ');
      }
    }
    await this.bus.handle(event, async (change) => {
      const record = await change.require(repositories(run.id));
      if (record.closed) return;
      change.put(repositories(run.id), { ...record, closed });
      change.emit('repository.closed', { git: runGitSchema.parse(closed) });
    });
  }

  /** The run's end stops the job's check, and nothing that it has not yet recorded counts after that. */
  private whileRunLasts(
    event: RunEvent,
    work: (repository: RunRepository, signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    return whileRunLasts(this.bus, event.run, async (signal) => {
      const fence = (change: Change) => {
        signal.throwIfAborted();
        this.bus.guardUnhandled(change, event);
      };
      await work(await this.repositories.open(event.run, fence), signal);
    });
  }

  private pushAddress(snapshot: Snapshot, { repository }: Team): string | undefined {
    return isFromTeam(snapshot) && repository?.push && repository.url
      ? this.secrets.resolve(repository.url)
      : undefined;
  }

  /** Throws what is not a problem, to be tried again. */
  private causeOf(error: unknown): string {
    if (!(error instanceof Problem) || isOutage(error)) throw error;
    return this.secrets.redact(error.message);
  }

  private async load(id: string) {
    const [run, snapshot] = await Promise.all([
      this.bus.read.get(runs(id)),
      this.bus.read.get(snapshots(id)),
    ]);
    if (!run || !snapshot) throw new Error(`There is no run ${id}`);
    this.secrets.learn(snapshot);
    return { run, snapshot, team: teamIn(snapshot, run.team) };
  }
}

function perform(
  repository: RunRepository,
  job: Exclude<GitJob, { type: 'propose' }>,
  check?: MergeCheck,
): Promise<GitResult> {
  switch (job.type) {
    case 'fork':
      return fork(repository, job.worktree);
    case 'merge':
      return mergeAll(repository, job.worktrees, job.strategy, check);
    case 'abort':
      return abort(repository, job.worktrees);
    case 'remove':
      return remove(repository, job.worktrees, job.force);
  }
}
