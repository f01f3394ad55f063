import { Bus, crashPoint, recordKind, type Rule, type Stored } from '@convoke/bus';
import { messageOf, type Delivery } from '@convoke/contracts';
import { Workspaces } from '@convoke/domain/workspaces';
import { Log, Secrets, Settings } from '@convoke/platform';
import { entrySize, sha256 } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { announceChange } from '../../../api/live/announce';
import { Channels } from '../channels/channels';
import { prepareFile, tooLargeNote } from './file-sending';
import { literal, splitMarkdown } from '../markdown/split';
import type { Place } from '../platform/inbound';
import { ChatMoved, SendFailure, type Platform } from '../platform/platform';
import { outboxes, parkIfEmpty, type Posting, type ChatTurn } from '../chats/chat';
import { moveChat } from '../chats/moves';
import { Readers } from '../access/readers';
import { keepUndelivered, textOf } from './undelivered';

const MAX_TRIES = 12;
const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 5 * 60_000;
const MAX_RETRY_AFTER_MS = 3_600_000;
const EDIT_EVERY_MS = 2000;
const LOOK_AHEAD = 50;

/** How far the first post in the outbox has got. */
const sendingSchema = () =>
  z.object({
    part: z.number(),
    /** A request is under way, or was when its gateway died. */
    started: z.boolean(),
    tries: z.number(),
    not_before: z.number(),
  });
type Sending = Stored<typeof sendingSchema>;
const FRESH: Sending = { part: 0, started: false, tries: 0, not_before: 0 };
const sendings = recordKind('sending', { owner: 'gateway', schema: sendingSchema });
const slots = recordKind('slot', {
  owner: 'gateway',
  schema: () => z.object({ message: z.string(), at: z.number(), chat: z.string().optional() }),
});

type Queued = Posting & { id: string };

/** Sends a chat's outbox in order, one part at a time. */
@Injectable()
export class OutboxWorker {
  constructor(
    private readonly bus: Bus,
    private readonly channels: Channels,
    private readonly workspaces: Workspaces,
    private readonly readers: Readers,
    private readonly settings: Settings,
    private readonly secrets: Secrets,
    private readonly log: Log,
  ) {}

  /** Returns whether it has parked. */
  async step(turn: ChatTurn): Promise<boolean> {
    const { lease, space, chat, channel } = turn;
    const [[first, ...later], state = FRESH] = await Promise.all([
      this.bus.read.items(outboxes(space), 0, LOOK_AHEAD),
      this.bus.read.get(sendings(space)),
    ]);
    if (!first) return parkIfEmpty(lease, outboxes(space));
    const waitFor = (ms: number) => lease.commit((change) => (lease.release(change, ms), true));
    const advance = (parts: number, also?: Rule<void>) =>
      lease.commit(async (change) => {
        await also?.(change);
        if (state.part + 1 >= parts) change.trim(outboxes(space), 1);
        change.put(sendings(space), { ...FRESH, part: state.part + 1 >= parts ? 0 : state.part + 1 });
        return false;
      });
    const lose = async (what: Queued, status: Delivery['status'], reason: string, of = 1) => {
      const part = of > 1 ? { number: state.part + 1, of } : undefined;
      await advance(of, (change) =>
        keepUndelivered(change, chat, what, status, this.secrets.redact(reason), part),
      );
      await announceChange(this.bus);
      return false;
    };

    if (state.not_before > Date.now()) return waitFor(state.not_before - Date.now());
    if (chat.trial || !this.settings.values.CONVOKE_DELIVER) {
      this.log.info(
        { channel: chat.channel, chat: chat.place.chat, run_id: first.run, reply: textOf(first) },
        'A reply was not sent, only logged',
      );
      return advance(1);
    }
    const slot = first.type === 'text' ? first.slot : undefined;
    const earlier = slot ? await this.bus.read.get(slots(space, slot)) : undefined;
    // In a group that has moved, the same id is another message's.
    const shown =
      (earlier?.chat ?? chat.formerly ?? chat.place.chat) === chat.place.chat ? earlier : undefined;
    if (slot && !state.started && later.some((each) => each.type === 'text' && each.slot === slot))
      return advance(1);
    if (chat.direct && (await this.readers.hasLostAccess(space)))
      return slot ? advance(1) : lose(first, 'failed', 'Its reader no longer has access.');
    if (shown && later.length === 0 && shown.at + EDIT_EVERY_MS > Date.now())
      return waitFor(shown.at + EDIT_EVERY_MS - Date.now());

    const platform = await (
      channel
        ? this.channels.platformOf(channel)
        : Promise.reject(new Error('Its channel is removed or disabled.'))
    ).catch((error: unknown) => messageOf(error));
    if (typeof platform === 'string') return lose(first, 'failed', platform);
    const parts = partsOfPost(first, platform);
    const part = parts[state.part];
    if (!part) return advance(1);
    // A lost note of progress is not worth anyone's attention.
    const giveUp = (status: Delivery['status'], reason: string) =>
      slot ? advance(parts.length) : lose(part, status, reason, parts.length);
    const repeatable = platform.idempotent || shown !== undefined;
    if (state.started && !repeatable)
      return giveUp('unknown', 'The gateway stopped while it was being sent.');

    const send = await this.sending(
      platform,
      chat.place,
      part,
      sha256(`${first.id} ${state.part}`).slice(0, 24),
      shown?.message,
    );
    await lease.commit((change) => change.put(sendings(space), { ...state, started: true }));
    crashPoint('delivery:intended', textOf(part));
    const outcome = await send().catch((error: unknown) => SendFailure.of(error));
    crashPoint('delivery:sent', textOf(part));
    if (!(outcome instanceof SendFailure))
      return advance(
        parts.length,
        (change) =>
          void (
            slot &&
            outcome &&
            change.put(slots(space, slot), { message: outcome, at: change.now, chat: chat.place.chat })
          ),
      );

    if (outcome instanceof ChatMoved) await moveChat(this.bus, chat.channel, chat.place.chat, outcome.to);
    const { outcome: kind, retryAfterMs, message } = outcome;
    const mayRetry = (kind === 'later' || (kind === 'unknown' && repeatable)) && state.tries + 1 < MAX_TRIES;
    if (!mayRetry) return giveUp(kind === 'unknown' ? 'unknown' : 'failed', message);
    const delayMs = retryAfterMs
      ? Math.min(retryAfterMs, MAX_RETRY_AFTER_MS)
      : Math.min(FIRST_RETRY_MS * 2 ** state.tries, MAX_RETRY_MS);
    await lease.commit((change) =>
      change.put(sendings(space), {
        ...state,
        started: false,
        tries: state.tries + 1,
        not_before: change.now + delayMs,
      }),
    );
    return false;
  }

  /** Reads what is to be sent first, so that a store that is away is not taken for a send that failed. */
  private async sending(
    platform: Platform,
    place: Place,
    part: Queued,
    key: string,
    replaces?: string,
  ): Promise<() => Promise<string | void>> {
    if (part.type === 'text')
      return () =>
        platform.send(place, {
          key,
          replaces,
          markdown: part.markdown,
          buttons: part.buttons,
          voice: part.voice,
        });
    return prepareFile(this.workspaces.blobs, platform, place, { key, name: part.name, entry: part.entry });
  }
}

/** Buttons go with the last part, and a real mention with the first. */
function partsOfPost(queued: Queued, platform: Platform): Queued[] {
  if (queued.type === 'file') {
    const size = entrySize(queued.entry);
    if (size > 0 && size <= platform.maxFileBytes) return [queued];
    const markdown = size === 0 ? `${literal(queued.name)} is empty.` : tooLargeNote(queued.name, size);
    return [{ type: 'text', id: queued.id, markdown }];
  }
  const all = splitMarkdown(queued.markdown, (markdown) => platform.fits(markdown)).slice(
    0,
    queued.slot ? 1 : undefined,
  );
  return all.map((markdown, index) => ({
    ...queued,
    markdown,
    buttons: index === all.length - 1 ? queued.buttons : undefined,
    voice: index === 0 ? queued.voice : queued.voice && { agent: queued.voice.agent },
  }));
}
