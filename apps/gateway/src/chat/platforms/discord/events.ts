import {
  GatewayDispatchEvents,
  InteractionType,
  MessageType,
  type APIUser,
  type GatewayDispatchPayload,
} from '@discordjs/core';
import type { Inbound } from '../../core/platform/platform';

/** The other types tell of pins, joins, new threads and the like. */
const WRITTEN = [MessageType.Default, MessageType.Reply];

const senderOf = ({ id, username }: APIUser) => ({ id, name: username });

/** A thread is a channel with an id of its own, so no place here has a `thread`. */
export function inboundOf(event: GatewayDispatchPayload, bot: string): Inbound | undefined {
  if (event.t === GatewayDispatchEvents.InteractionCreate) {
    const press = event.d;
    const user = press.member?.user ?? press.user;
    if (press.type !== InteractionType.MessageComponent || !user) return undefined;
    return {
      type: 'press',
      key: press.id,
      place: { chat: press.message.channel_id },
      direct: !press.guild_id,
      sender: senderOf(user),
      value: press.data.custom_id,
    };
  }
  if (event.t !== GatewayDispatchEvents.MessageCreate) return undefined;
  const { id, type, author, webhook_id, channel_id, guild_id, content, attachments, referenced_message } =
    event.d;
  if (author.bot || author.system || webhook_id || !WRITTEN.includes(type)) return undefined;
  if (!content && attachments.length === 0) return undefined;
  const text = content.replace(new RegExp(`<@!?${bot}>`, 'g'), '');
  return {
    type: 'message',
    key: id,
    place: { chat: channel_id },
    direct: !guild_id,
    sender: senderOf(author),
    text,
    addressed: text !== content || referenced_message?.author.id === bot,
    // An attachment's address is signed and expires, so it is asked for when it is needed.
    attachments: attachments.map((file) => ({ name: file.filename, ref: `${channel_id}/${id}/${file.id}` })),
  };
}
