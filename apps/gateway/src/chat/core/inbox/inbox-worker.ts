import { setTimeout as sleep } from 'node:timers/promises';
import { Bus, crashPoint, isOutage, recordKind, type Rule } from '@convoke/bus';
import { oneLine, Problem } from '@convoke/contracts';
import { asOfNow, maySeeRun } from '@convoke/domain/access';
import { runs } from '@convoke/domain/runs';
import { Log, Secrets } from '@convoke/platform';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Humans } from '../../../api/access/humans';
import { Channels } from '../channels/channels';
import { fenced, literal } from '../markdown/split';
import { admitSender, identityOf } from '../access/admission';
import { arrivals, parkIfEmpty, post, type Arrival, type ChatTurn, type Answer } from '../chats/chat';
import { gatherings } from '../chats/gathering';
import { commandIn } from '../platform/inbound';
import { ChatCommands } from './chat-commands';
import { closeQuietGatherings } from './quiet-gatherings';
import { followAgain, followings, RunUpdates } from '../updates/run-updates';
import { OutageNotices } from '../updates/outage-notices';
import { Pairings } from '../access/pairings';
import { ProfileCommand } from './profile-command';
import { Readers } from '../access/readers';
import { Requests } from './requests';
import { isShownInRooms } from '../updates/team-rooms';
import { conversationIn } from './message-context';

const NOTICE_EVERY_MS = 60_000;

/** When the chat was last told something that it should not hear again soon. */
const notices = recordKind('notice', { owner: 'gateway', schema: () => z.number() });

/** Takes a chat's arrivals in order. Whatever it does for one can be done again, if it dies before that is recorded. */
@Injectable()
export class InboxWorker {
  constructor(
    private readonly bus: Bus,
    private readonly channels: Channels,
    private readonly humans: Humans,
    private readonly pairings: Pairings,
    private readonly requests: Requests,
    private readonly commands: ChatCommands,
    private readonly profile: ProfileCommand,
    private readonly updates: RunUpdates,
    private readonly outageNotices: OutageNotices,
    private readonly readers: Readers,
    private readonly secrets: Secrets,
    private readonly log: Log,
  ) {}

  /** Returns whether it has parked. */
  async step(turn: ChatTurn): Promise<boolean> {
    const { lease, space } = turn;
    const waitMs = await closeQuietGatherings(this.bus, turn);
    const [arrival] = await this.bus.read.items(arrivals(space), 0, 0);
    if (!arrival && waitMs === undefined) return parkIfEmpty(lease, arrivals(space), gatherings(space));
    // It keeps the lease, since a wake-up at a set time is too coarse for so short a wait.
    if (!arrival) return sleep(waitMs, false);
    const answer = await this.take(turn, arrival).catch((error: unknown): Answer => {
      if (isOutage(error)) throw error;
      if (error instanceof Problem) return literal(this.secrets.redact(error.message));
      this.log.error({ err: error }, 'A chat message could not be handled');
      return "That failed. The gateway's log has the cause.";
    });
    crashPoint('delivery:arrival-taken', arrival.type);
    await lease.commit(async (change) => {
      change.trim(arrivals(space), 1);
      this.outageNotices.claim(change);
      if (typeof answer === 'string') post(change, answer);
      else await answer?.(change);
    });
    this.outageNotices.watch(turn);
    return false;
  }

  private async take(turn: ChatTurn, arrival: Arrival): Promise<Answer> {
    const { channel, space, chat } = turn;
    if (arrival.type === 'news') return this.takeUpdate(turn, arrival.run);
    if (!channel) return undefined;
    crashPoint('delivery:message-stored');
    const identity = identityOf(channel, arrival);
    const known = chat.trial ? undefined : await this.humans.withIdentity(identity);
    const visitor = admitSender(
      channel,
      this.channels.listedIn(channel),
      { ...arrival, place: chat.place, parent: arrival.parent ?? chat.formerly },
      known,
    );
    if (visitor === 'ignore')
      return void this.log.info(
        { channel: channel.name, identity, chat: chat.place.chat },
        'Ignored a sender who is not allowed',
      );
    const human = known === 'revoked' ? undefined : known;
    if (arrival.direct) await this.readers.noteDirect(space, identity, human);
    else if (human) await this.readers.noteInGroup(space, human);
    if (arrival.type === 'unreadable')
      return notice(
        'encrypted',
        Infinity,
        'This room is encrypted, and I cannot read it. Please use a room without encryption.',
      );
    if (visitor === 'pair') {
      if (await this.pairings.isRefused({ channel: channel.name, identity })) return undefined;
      const code = await this.pairings.codeFor({
        channel: channel.name,
        identity,
        name: oneLine(arrival.sender.name, 100),
        chat: space,
      });
      const text = code
        ? `I do not know you yet. Ask my administrator to run:\n\n${fenced(`convoke channels pair ${code}`)}`
        : 'I do not know you, and too many others are waiting. Try again in an hour.';
      return notice('pairing', NOTICE_EVERY_MS, text);
    }

    const context = {
      ...visitor,
      space,
      chat,
      channel,
      inbound: arrival,
      conversation: await conversationIn(this.bus, space, visitor.human),
    };
    const command = commandIn(arrival.type === 'press' ? `/${arrival.value}` : arrival.text);
    if (command?.name === 'profile') return this.profile.run(context, command.rest);
    if (command) return this.commands.run(context, command.name, command.rest);
    return arrival.type === 'message' ? this.requests.take(context, arrival) : undefined;
  }

  /** A chat hears of a run only while it may: a direct one while its human sees the run, a team room while the team is open. */
  private async takeUpdate(turn: ChatTurn, id: string): Promise<Answer> {
    const { bus } = this;
    const ref = followings(turn.space, id);
    const run = await bus.read.get(runs(id));
    if (run?.retried && !(await bus.read.get(ref)))
      await turn.lease.commit((change) => followAgain(change, run));
    const following = await bus.read.get(ref);
    if (!following || !run) return undefined;
    const { human, guest } = following.visitor;
    const now = turn.chat.direct
      ? await this.readers.stillReading(turn.space, human)
      : await asOfNow(bus, human);
    const mayHear = following.team
      ? await isShownInRooms(bus, run, following.team)
      : !turn.chat.direct || (now && (await maySeeRun(bus, now, run)));
    if (!mayHear) return (change) => change.delete(ref);
    // A group goes on hearing of its run, but is offered only the approvals that whoever asked may still give.
    const visitor = now ? { human: now, guest } : { human, guest: true };
    if (JSON.stringify(visitor) !== JSON.stringify(following.visitor))
      await turn.lease.commit(async (change) => change.put(ref, { ...(await change.require(ref)), visitor }));
    return this.updates.tell(turn, id);
  }
}

const notice =
  (kind: string, everyMs: number, text: string): Rule<void> =>
  async (change) => {
    const last = await change.get(notices(change.space, kind));
    if (last !== undefined && change.now - last < everyMs) return;
    change.put(notices(change.space, kind), change.now);
    post(change, text);
  };
