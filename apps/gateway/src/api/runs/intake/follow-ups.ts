import { Bus, type Change } from '@convoke/bus';
import { Problem, type FileWrite, type RunRequest, type Snapshot } from '@convoke/contracts';
import { addressees, steer } from '@convoke/domain/actors';
import { taskFolder } from '@convoke/domain/board';
import { runs, snapshots } from '@convoke/domain/runs';
import { journals, repositories, Workspaces } from '@convoke/domain/workspaces';
import { Secrets } from '@convoke/platform';
import { loadManifest } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { refuseBorrowedRights } from '../../access/access';
import type { Prepared } from './request';

/** Hands a request to the run that is live in its conversation. */
@Injectable()
export class FollowUps {
  constructor(
    private readonly bus: Bus,
    private readonly secrets: Secrets,
    private readonly workspaces: Workspaces,
  ) {}

  async steer(
    change: Change,
    { human, by = human, request, replyTo, snapshot }: Prepared,
    attachments: string | null,
  ): Promise<void> {
    const run = await change.require(runs(change.space));
    if (by !== human) refuseBorrowedRights(by, run);
    // Taking the text alone would silently drop a file, a limit or a safeguard.
    if (
      (attachments && !replyTo) ||
      (request.repository && !(await this.worksOn(run.id, request.repository, snapshot))) ||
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
      await steer(change, top, by.name, this.secrets.redact(text));
  }

  /** Whether a live run already works on this repository's commit, or on what its conversation has built on it. */
  private async worksOn(
    run: string,
    wanted: NonNullable<RunRequest['repository']>,
    asked: Snapshot,
  ): Promise<boolean> {
    const { read } = this.bus;
    const [snapshot, record] = await Promise.all([read.get(snapshots(run)), read.get(repositories(run))]);
    if (!('commit' in wanted))
      return JSON.stringify(snapshot?.repository) === JSON.stringify(asked.repository);
    const sent =
      snapshot?.repository && 'commit' in snapshot.repository ? snapshot.repository.commit : undefined;
    return [sent, record?.base, record?.origin, record?.known].includes(wanted.commit);
  }
}
