import { randomUUID } from 'node:crypto';
import { Problem } from '@convoke/contracts';
import type { Chat, Message, Update, User, UserFromGetMe } from 'grammy/types';
import { z } from 'zod';
import type { Attached, Inbound, Place } from '../../core/platform/platform';

const idSchema = z.looseObject({ id: z.number() });
const messageSchema = z.looseObject({
  chat: idSchema,
  from: idSchema.optional(),
  text: z.string().optional(),
  caption: z.string().optional(),
});
const updateSchema = z.looseObject({
  message: messageSchema.optional(),
  callback_query: z
    .looseObject({
      id: z.string(),
      from: idSchema,
      message: messageSchema.optional(),
      data: z.string().optional(),
    })
    .optional(),
});

export function updateIn(body: Buffer): Update {
  try {
    return updateSchema.parse(JSON.parse(body.toString())) as unknown as Update;
  } catch {
    throw new Problem('invalid', 'The body is no Telegram update.');
  }
}

/** Only groups have negative ids. */
export const isDirect = (chat: Chat): boolean => chat.id > 0;

const senderOf = ({ id, username, first_name }: User) => ({
  id: String(id),
  name: username ? `@${username}` : (first_name ?? String(id)),
});

/** An ordinary reply has a thread id too. */
const placeOf = ({ chat, is_topic_message, message_thread_id }: Message): Place => ({
  chat: String(chat.id),
  ...(is_topic_message && { thread: String(message_thread_id) }),
});

export function inboundOf(
  { update_id, message, callback_query: press }: Update,
  token: string,
  bot?: UserFromGetMe,
): Inbound | undefined {
  const key = `${token.split(':')[0]}:${update_id ?? randomUUID()}`;
  if (press?.message && press.data)
    return {
      key,
      type: 'press',
      value: press.data,
      place: placeOf(press.message),
      direct: isDirect(press.message.chat),
      sender: senderOf(press.from),
    };
  if (!message?.from || message.from.is_bot) return undefined;

  const written = message.text ?? message.caption ?? '';
  const text = bot ? written.replace(new RegExp(`@${bot.username}\\b`, 'gi'), '') : written;
  const isForAnotherBot = /^\/\w+@/.test(text);
  const attachments = attachmentsOf(message);
  if (isForAnotherBot || (!written && attachments.length === 0)) return undefined;
  const { reply_to_message: repliedTo } = message;
  return {
    key,
    type: 'message',
    place: placeOf(message),
    direct: isDirect(message.chat),
    sender: senderOf(message.from),
    text,
    addressed:
      text !== written ||
      text.startsWith('/') ||
      (bot !== undefined && repliedTo?.from?.id === bot.id && !repliedTo.forum_topic_created),
    attachments,
  };
}

function attachmentsOf({
  message_id,
  photo,
  document,
  audio,
  video,
  voice,
  video_note,
}: Message): Attached[] {
  const kinds = [
    [photo?.at(-1), 'jpg'],
    [document, 'bin'],
    [audio, 'mp3'],
    [video ?? video_note, 'mp4'],
    [voice, 'ogg'],
  ] as const;
  return kinds.flatMap(([file, ending]) =>
    file
      ? [{ ref: file.file_id, name: ('file_name' in file && file.file_name) || `${message_id}.${ending}` }]
      : [],
  );
}
