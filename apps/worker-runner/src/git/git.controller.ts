import { Bus, Change, isOutage, Superseded } from '@convoke/bus';
import {
  MAX_ATTACHMENTS,
  Problem,
  runGitSchema,
  type EventOf,
  type FileEntry,
  type GitJob,
  type GitResult,
  type RunEvent,
  type Snapshot,
  type Team,
} from '@convoke/contracts';
import { Git, packCommit, withFetched, type CommitPack } from '@convoke/git';
import { Secrets, Settings } from '@convoke/platform';
import {
  agentIn,
  blobPrefix,
  branches,
  conclude,
  conclusions,
  deliver,
  kindOf,
  MAIN,
  packs,
  repositories,
  runs,
  snapshots,
  teamIn,
  Workspaces,
} from '@convoke/state';
import { Files, saveManifest, sha256 } from '@convoke/workspace';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { Commands } from '../commands/commands';
import { removeFolder } from '../commands/folders';
import { close, deliverTo, propose } from './delivery';
import { mergeAll, type MergeCheck } from './merging';
import { Repositories } from './repositories';
import { RunRepository } from './run-repository';
import { abort, fork, remove } from './worktrees';

/** Git work that no worker's turn is there to do. Every step of it can be done twice. */
@Controller()
export class GitController {
  constructor(
    private readonly bus: Bus,
    private readonly workspaces: Workspaces,
    private readonly repositories: Repositories,
    private readonly commands: Commands,
    private readonly settings: Settings,
    private readonly secrets: Secrets,
  ) {}

  @EventPattern('repository.requested')
  async requested(event: EventOf<'repository.requested'>) {
    const { run, snapshot, team } = await this.load(event.run);
    const prefix = blobPrefix(team, run.conversation_key);
    const { blobs } = this.workspaces;
    const objects = this.repositories.scratch(prefix);
    try {
      const { commit, pack } = await this.obtain(snapshot, team);
      const key = `${prefix}/${sha256(pack)}`;
      await objects.create(commit);
      await Promise.all([objects.addPack(pack), blobs.put(key, pack)]);
      const count = (await objects.git.list(commit)).length;
      if (count > MAX_ATTACHMENTS)
        throw new Problem('too_large', `it has ${count} files, and the limit is ${MAX_ATTACHMENTS}`);
      const manifest = await saveManifest(
        blobs,
        prefix,
        (await objects.writesBetween(null, commit)) as [string, FileEntry][],
      );
      await this.bus.handle(event, async (change) => {
        if (await change.get(conclusions(run.id))) return;
        change.put(repositories(run.id), { base: commit, manifest, prefix, closed: null });
        change.put(branches(run.id, MAIN), { worktree: MAIN, head: commit, conflict: null });
        change.append(packs(run.id), key);
        change.emit('repository.opened', { commit });
      });
    } catch (error) {
      const reason = `The repository cannot be used: ${this.causeOf(error)}`;
      await this.bus.handle(event, (change) => conclude(change, { status: 'failed', answer: null, reason }));
    } finally {
      await removeFolder(objects.folder);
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
    const closed = { ...(await close(repository, run, snapshot)), fault: null as string | null };
    if (team.repository && snapshot.repository && 'from_team' in snapshot.repository) {
      try {
        closed.pushed = await deliverTo(
          team.repository,
          this.pushAddress(snapshot, team),
          repository,
          closed,
          this.settings.env,
        );
      } catch (error) {
        closed.fault = `The branch is kept with the run, and was not delivered: ${this.causeOf(error)}`;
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
  private async whileRunLasts(
    event: RunEvent,
    work: (repository: RunRepository, signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    const { bus } = this;
    if (await bus.read.get(conclusions(event.run))) return;
    const over = new AbortController();
    const watching = (async () => {
      for await (const _ of bus.changes(event.run, over.signal))
        if (await bus.read.get(conclusions(event.run))) over.abort();
    })().catch(() => {});
    const fence = (change: Change) => {
      over.signal.throwIfAborted();
      bus.guardUnhandled(change, event);
    };
    try {
      await work(await this.repositories.open(event.run, fence), over.signal);
    } catch (error) {
      if (!(error instanceof Superseded) && !over.signal.aborted) throw error;
    } finally {
      over.abort();
      await watching;
    }
  }

  private async obtain({ repository: source }: Snapshot, { repository }: Team): Promise<CommitPack> {
    if (source && 'pack' in source)
      return { commit: source.commit, pack: await this.workspaces.blobs.get(source.pack) };
    const { env } = this.settings;
    if (repository?.path) return packCommit(new Git(repository.path, env), repository.ref);
    return withFetched(this.secrets.resolve(repository?.url ?? ''), repository?.ref, env, (git) =>
      packCommit(git, 'FETCH_HEAD'),
    );
  }

  private pushAddress({ repository: source }: Snapshot, { repository }: Team): string | undefined {
    return source && 'from_team' in source && repository?.push && repository.url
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
