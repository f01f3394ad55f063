import { createHash } from 'node:crypto';
import { Bus, randomId, type Change } from '@convoke/bus';
import { Problem, type Principal, type Run } from '@convoke/contracts';
import { asOfNow } from '@convoke/domain/access';
import { blobPrefix, conversationKey, deletions, latestRuns } from '@convoke/domain/conversations';
import { identified, personId } from '@convoke/domain/definitions';
import { conclusions, runs, teamIn } from '@convoke/domain/runs';
import { Injectable } from '@nestjs/common';
import { refuseRole, refuseRun } from '../../access/access';
import { Overload } from '../overload';
import { Snapshots } from '../snapshots';
import { FollowUps } from './follow-ups';
import { namedIn, withNamedRepository } from './named-repository';
import { NewRuns } from './new-runs';
import { IDEMPOTENCY_WINDOW_MS, type Envelope, type Prepared } from './request';

const MAX_ROUNDS = 50;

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
    private readonly overload: Overload,
    private readonly newRuns: NewRuns,
    private readonly followUps: FollowUps,
  ) {}

  async prepare(envelope: Envelope): Promise<Prepared> {
    const { human, request, idempotencyKey } = envelope;
    const startMs = Date.now();
    const asked =
      envelope.replay?.target ?? envelope.target ?? (await this.snapshots.targetOf(human, request));
    const teams = await Promise.all(asked.snapshot.teams.map((team) => identified(this.bus, team)));
    const snapshot = withNamedRepository(human, { ...asked.snapshot, teams }, namedIn(request));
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
    const { human, by, key, idempotencyKey } = prepared;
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
      if (by && latest) await this.refuseClosedTo(by, latest);
      if (attachments || prepared.request.repository) await this.refuseIfDeletedSince(prepared, latest);
      const live = latest && !(await bus.read.get(conclusions(latest))) ? latest : undefined;
      if (!live) await this.overload.refuseNewRun();
      const run = live ? undefined : await this.newRuns.draft(prepared, latest);
      const snapshot = run && (await this.newRuns.withRepository(prepared, latest));
      const id = live ?? (run as Run).id;
      if (prepared.attach) await bus.presence.attach(id);
      try {
        const rule = async (change: Change): Promise<Accepted> => {
          const [deleting, latestNow] = await Promise.all([
            change.get(deletions(key)),
            change.get(latestRuns(key)),
          ]);
          if (deleting)
            throw new Problem('conflict', 'This conversation is being deleted. Try again in a moment.');
          if (latestNow !== latest) throw new Overtaken();
          // A guard would bring an ended run back from its archive. A retry writes the record above, so none is needed.
          const concluded = latest && (await change[live ? 'get' : 'peek'](conclusions(latest)));
          if ((concluded ? undefined : latest) !== live) throw new Overtaken();
          await (run && snapshot
            ? this.newRuns.start(change, { ...prepared, snapshot }, run, attachments)
            : this.followUps.steer(change, prepared, attachments));
          return { run: id, started: run !== undefined };
        };
        const accepted = await bus.transact(id, rule, { operation });
        if (run && accepted.run === id) this.newRuns.trace(prepared, run);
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

  /** A group's member sees only some of a conversation's runs, and may neither steer nor build on another. */
  private async refuseClosedTo(writer: Principal, latest: string): Promise<void> {
    const run = await this.bus.read.get(runs(latest));
    if (run) await refuseRun(this.bus, writer, run, "This conversation's latest run");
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
}

/** The conversation moved on between the look and the commit. */
class Overtaken extends Error {}
