import { Bus } from '@convoke/bus';
import {
  hasRole,
  MAX_TASK_CHARS,
  Problem,
  type Principal,
  type Review,
  type Run,
  type Snapshot,
} from '@convoke/contracts';
import { asOfNow, ownsRun, reachesRun } from '@convoke/domain/access';
import { personId } from '@convoke/domain/definitions';
import { snapshots, teamIn } from '@convoke/domain/runs';
import { isFromTeam } from '@convoke/domain/workspaces';
import { sha256 } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { Intake, type Accepted } from '../runs/intake/intake';
import { Snapshots, type Target } from '../runs/snapshots';
import { reviewText } from './review-text';

/** A team that came with its request is stored nowhere else. What the run added to it stays behind. */
function targetFromFile(run: Run, earlier: Snapshot): Target {
  const { from_file, asked, added = [] } = earlier;
  const teams = earlier.teams
    .filter(({ name }) => name === run.team || !added.includes(name))
    .map((team) => ({ ...team, agents: team.agents.filter(({ name }) => !added.includes(name)) }));
  const repository = isFromTeam(earlier) ? earlier.repository : undefined;
  const snapshot = { teams, from_file, asked, repository };
  return { snapshot, team: teamIn(snapshot, run.team), agent: run.agent, standalone: run.standalone };
}

/** Sends a review to the conversation of the run that it is about. As with a retry, the work stays its owner's. */
@Injectable()
export class Reviews {
  constructor(
    private readonly bus: Bus,
    private readonly intake: Intake,
    private readonly snapshots: Snapshots,
  ) {}

  async send(reviewer: Principal, run: Run, review: Review, key = ''): Promise<Accepted> {
    const task = reviewText(reviewer.name, review);
    if (task.length > MAX_TASK_CHARS)
      throw new Problem(
        'too_large',
        `This review is over the limit of ${MAX_TASK_CHARS.toLocaleString('en')} characters. Send it in parts.`,
      );
    const owner = ownsRun(reviewer, run) ? reviewer : await asOfNow(this.bus, run.requester);
    if (!owner || !hasRole(owner, 'operator') || !reachesRun(owner, run))
      throw new Problem(
        'conflict',
        `This conversation is ${run.requester.name}'s, who may no longer start runs in it. Start a run of your own.`,
      );
    const prepared = await this.intake.prepare({
      // The run is the owner's, but the words are the reviewer's, so it has the lesser role of the two.
      human: hasRole(reviewer, owner.role) ? owner : { ...owner, role: reviewer.role },
      by: reviewer,
      target: await this.targetOf(reviewer, owner, run),
      // A review has no way to ask for this, and must not be a way round it.
      request: { task, conversation: run.conversation, require_plan_approval: run.require_plan_approval },
      replyTo: run.reply_to,
      group: run.group,
      idempotencyKey: `review:${sha256(JSON.stringify([personId(reviewer), run.id, key, task]))}`,
    });
    if (prepared.key !== run.conversation_key)
      throw new Problem(
        'conflict',
        `The team or the lead of ${run.id} has been replaced, so its conversation cannot go on. Start a new run.`,
      );
    return this.intake.accept(prepared, null);
  }

  private async targetOf(reviewer: Principal, owner: Principal, run: Run): Promise<Target> {
    const earlier = await this.bus.read.get(snapshots(run.id));
    if (!earlier) throw new Problem('not_found', `${run.id} has just been deleted.`);
    if (earlier.replay_of ?? earlier.unchecked_team)
      throw new Problem('conflict', `${run.id} is a replay or a trial, and takes no follow-up.`);
    if (!earlier.from_file) {
      const whom = { team: run.team, agent: run.standalone ? run.agent : undefined };
      return this.snapshots.targetOf(reviewer, { ...whom, ...earlier.asked }, owner);
    }
    if (reviewer.role !== 'admin')
      throw new Problem(
        'forbidden',
        `${run.id} has its own copy of its team, so only an administrator may send it a review.`,
      );
    return targetFromFile(run, earlier);
  }
}
