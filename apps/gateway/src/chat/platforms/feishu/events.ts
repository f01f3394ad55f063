import { randomUUID } from 'node:crypto';
import { Problem } from '@convoke/contracts';
import { z } from 'zod';
import type { Attached, Inbound } from '../../core/platform/platform';

export const MESSAGE = 'im.message.receive_v1';
export const PRESS = 'card.action.trigger';

const id = z.string().min(1);
const maybe = z.string().nullish();

const nodeSchema = z.object({
  tag: maybe,
  text: maybe,
  href: maybe,
  user_id: maybe,
  language: maybe,
  image_key: maybe,
  file_key: maybe,
  file_name: maybe,
});
type Node = z.infer<typeof nodeSchema>;
/** Rich text has lines of nodes. Every other kind of message is like one node. */
const contentSchema = nodeSchema.extend({ title: maybe, content: z.array(z.array(nodeSchema)).nullish() });

const messageSchema = z.object({
  event_id: maybe,
  sender: z.object({ sender_type: maybe, sender_id: z.object({ open_id: maybe }).nullish() }),
  message: z.object({
    message_id: maybe,
    chat_id: id,
    chat_type: maybe,
    thread_id: maybe,
    root_id: maybe,
    parent_id: maybe,
    message_type: maybe,
    content: z.string(),
    mentions: z.array(z.object({ key: id, name: maybe, id: z.object({ open_id: maybe }) })).nullish(),
  }),
});
const pressSchema = z.object({
  event_id: id,
  operator: z.object({ open_id: id }),
  context: z.object({ open_chat_id: id }),
  action: z.object({ value: z.unknown().optional() }),
});
/** A card action does not say which thread its card is in, so the button does. */
const buttonSchema = z.object({ press: id, thread: id.optional() });
export type ButtonValue = z.infer<typeof buttonSchema>;

export const resourceSchema = z.object({ message: id, key: id, type: z.enum(['image', 'file']) });

/** What an event leaves out, and Feishu has to be asked. */
export interface Lookups {
  botId(): Promise<string>;
  isDirect(chat: string): Promise<boolean>;
  isOwn(message: string): Promise<boolean>;
}

/** Its chat is known at once, so that it can wait its turn there before anything is looked up. */
export interface Arrival {
  chat: string;
  inbound(lookups: Lookups): Promise<Inbound>;
}

export function arrivalOf(event: { event_type?: unknown }): Arrival | undefined {
  try {
    if (event.event_type === MESSAGE) return messageIn(messageSchema.parse(event));
    return event.event_type === PRESS ? pressIn(pressSchema.parse(event)) : undefined;
  } catch {
    throw new Problem('invalid', 'The body is no Feishu event.');
  }
}

function pressIn({ event_id, operator, context, action }: z.infer<typeof pressSchema>): Arrival | undefined {
  const button = buttonSchema.safeParse(action.value).data;
  const chat = context.open_chat_id;
  return (
    button && {
      chat,
      inbound: async (lookups) => ({
        key: event_id,
        type: 'press',
        value: button.press,
        place: { chat, ...(button.thread && { thread: button.thread }) },
        direct: await lookups.isDirect(chat),
        sender: { id: operator.open_id, name: operator.open_id },
      }),
    }
  );
}

const READABLE = ['text', 'post', 'image', 'file', 'audio', 'media'];

function messageIn({ event_id, sender, message }: z.infer<typeof messageSchema>): Arrival | undefined {
  const { chat_id: chat, message_id, parent_id } = message;
  const from = sender.sender_id?.open_id;
  const kind = message.message_type ?? 'text';
  if (!from || (sender.sender_type ?? 'user') !== 'user' || !READABLE.includes(kind)) return undefined;

  const content = contentSchema.parse(JSON.parse(message.content));
  const lines = content.content ?? [[content]];
  const written = [content.title ?? '', ...lines.map((line) => line.map(textOf).join(''))].join('\n');
  const attachments = message_id ? lines.flat().flatMap((node) => attachedIn(node, message_id, kind)) : [];
  if (!written.trim() && attachments.length === 0) return undefined;
  const direct = (message.chat_type || 'p2p') === 'p2p';
  // An ordinary reply has a root too. A thread goes by its root, since only a message can be replied to.
  const thread = message.thread_id && (message.root_id || message_id);
  const mentions = message.mentions ?? [];

  async function inbound(lookups: Lookups): Promise<Inbound> {
    const bot = mentions.length > 0 ? await lookups.botId() : undefined;
    const text = written.replace(/@_user_\d+/g, (key) => {
      const mention = mentions.find((each) => each.key === key);
      return !mention ? key : mention.id.open_id === bot ? '' : `@${mention.name ?? mention.id.open_id}`;
    });
    return {
      // The same message can come again under another event id.
      key: message_id || event_id || randomUUID(),
      type: 'message',
      place: { chat, ...(thread && { thread }) },
      direct,
      sender: { id: String(from), name: String(from) },
      text: text.trim(),
      addressed:
        direct ||
        mentions.some((each) => each.id.open_id === bot) ||
        (parent_id ? await lookups.isOwn(parent_id) : false),
      attachments,
    };
  }
  return { chat, inbound };
}

function textOf({ tag, text, href, user_id, language }: Node): string {
  if (tag === 'at') return user_id ?? '';
  if (tag === 'code_block') return `\`\`\`${language?.toLowerCase() ?? ''}\n${text?.trimEnd() ?? ''}\n\`\`\``;
  return href && href !== text ? `[${text ?? ''}](${href})` : (text ?? '');
}

/** A video has the key of its cover too, which is left. */
function attachedIn({ file_key, image_key, file_name }: Node, message: string, kind: string): Attached[] {
  const key = file_key || image_key;
  if (!key) return [];
  const resource: z.infer<typeof resourceSchema> = { message, key, type: file_key ? 'file' : 'image' };
  const ending = !file_key ? 'jpg' : kind === 'audio' ? 'opus' : 'mp4';
  return [{ name: file_name || `${key}.${ending}`, ref: JSON.stringify(resource) }];
}
