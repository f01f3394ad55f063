import { Bus, Change, recordKind } from '@convoke/bus';
import { Problem, type Channel } from '@convoke/contracts';
import { sha256 } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { arrivals, arrive, chatSpace, openChat } from '../chats/chat';
import type { InboundSink } from '../platform/platform';

/** Telegram redelivers for a day, and Feishu for six hours. */
const REMEMBER_MS = 7 * 24 * 3_600_000;
const MAX_UNREAD = 1000;

const positions = recordKind('position', { owner: 'gateway', schema: () => z.string() });

export const channelSpace = (name: string): string => `channel-${sha256(name.toLowerCase()).slice(0, 32)}`;

/** Stores what platforms receive, once, in the inbox of its chat. */
@Injectable()
export class InboundSinks {
  constructor(private readonly bus: Bus) {}

  of(channel: Channel, trial = false): InboundSink {
    const { bus } = this;
    // A position belongs to one account on one server.
    const position = positions(channelSpace(channel.name), sha256(`${channel.base_url} ${channel.token}`));
    return {
      async take(inbound) {
        const unaddressed = inbound.type === 'message' && !inbound.addressed && channel.require_mention;
        if (
          inbound.direct
            ? channel.dm_policy === 'disabled'
            : channel.group_policy === 'disabled' || unaddressed
        )
          return;
        const space = chatSpace(channel.name, inbound.place);
        const operation = { id: `inbound:${sha256(`${space} ${inbound.key}`)}`, rememberMs: REMEMBER_MS };
        const store = async (change: Change) => {
          if ((await change.peekLength(arrivals(space))) >= MAX_UNREAD)
            throw new Problem('overloaded', `This chat has ${MAX_UNREAD} unread messages.`);
          await openChat(change, channel, inbound.place, { direct: inbound.direct, trial });
          arrive(change, inbound);
        };
        await bus.transact(space, store, { operation });
      },
      position: () => bus.read.get(position),
      savePosition: (value) =>
        bus.transact(position.space, (change) => change.put(position, value), { operation: null }),
      connected() {},
    };
  }
}
