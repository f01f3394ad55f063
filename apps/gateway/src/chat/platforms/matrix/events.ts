import { z } from 'zod';
import type { Inbound, Place } from '../../core/platform/platform';
import { MARK, REACTIONS } from './content';
import type { OwnUsers } from './users';

const FILE_TYPES = ['m.file', 'm.image', 'm.audio', 'm.video'];
const PILL = /<a\s[^<>]*?href=["']https:\/\/matrix\.to\/#\/([^"'?<>]+)[^<>]*>([^<]*)<\/a>/g;
const USER_ID = /@[\w.=/+-]+:[\w-]+(?:\.[\w-]+)*(?::\d+)?/g;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', '#39': "'", '#x27': "'" };

/** A homeserver passes on whatever content a sender wrote, so a malformed field counts as absent. */
const lenient = <T extends z.ZodType>(schema: T) => schema.optional().catch(undefined);
const words = lenient(z.string());
const eventSchema = z.object({
  event_id: z.string(),
  type: z.string(),
  sender: z.string(),
  state_key: words,
  unsigned: lenient(z.object({ prev_content: lenient(z.object({ membership: words })) })),
  content: z.object({
    membership: words,
    msgtype: words,
    body: words,
    formatted_body: words,
    filename: words,
    url: words,
    'm.mentions': lenient(z.object({ user_ids: lenient(z.array(z.string())) })),
    'm.relates_to': lenient(
      z.object({
        rel_type: words,
        event_id: words,
        key: words,
        is_falling_back: lenient(z.boolean()),
        'm.in_reply_to': lenient(z.object({ event_id: z.string() })),
      }),
    ),
    [MARK]: lenient(
      z.object({ buttons: lenient(z.array(z.object({ key: z.string(), value: z.string() }))) }),
    ),
  }),
});
export type RoomEvent = z.infer<typeof eventSchema>;

export const eventsIn = (raw: unknown[] = []): RoomEvent[] =>
  raw.flatMap((each) => eventSchema.safeParse(each).data ?? []);

export interface Room {
  id: string;
  own: OwnUsers;
  isDirect(): Promise<boolean>;
  event(id: string): Promise<RoomEvent | undefined>;
}

export async function inboundOf(event: RoomEvent, room: Room): Promise<Inbound | undefined> {
  const { event_id: key, sender, content } = event;
  if (room.own.has(sender) || content[MARK]) return undefined;
  const what = await meaningOf(event, room);
  // Anyone can take any display name, so the id is the name.
  return what && { key, sender: { id: sender, name: sender }, direct: await room.isDirect(), ...what };
}

function meaningOf(event: RoomEvent, room: Room) {
  if (event.type === 'm.room.message') return messageOf(event, room);
  if (event.type === 'm.reaction') return pressOf(event, room);
  // With no thread, so that the room is told once and not each of its threads.
  return event.type === 'm.room.encrypted'
    ? { type: 'unreadable' as const, place: { chat: room.id } }
    : undefined;
}

function placeOf({ content: { 'm.relates_to': relation } }: RoomEvent, { id }: Room): Place {
  return { chat: id, ...(relation?.rel_type === 'm.thread' && { thread: relation.event_id }) };
}

async function pressOf({ content: { 'm.relates_to': relation } }: RoomEvent, room: Room) {
  // Some apps add a variation selector to the emoji.
  const key = relation?.key?.replaceAll('\ufe0f', '') ?? '';
  if (relation?.rel_type !== 'm.annotation' || !relation.event_id || !Object.values(REACTIONS).includes(key))
    return undefined;
  const target = await room.event(relation.event_id);
  // Otherwise anyone could have an approver's reaction to something harmless count as a decision.
  if (target?.sender !== room.own.bot) return undefined;
  const button = target.content[MARK]?.buttons?.find((each) => each.key === key);
  return button && { type: 'press' as const, value: button.value, place: placeOf(target, room) };
}

async function messageOf(event: RoomEvent, room: Room) {
  const { msgtype = '', body = '', formatted_body = '', filename, url, ...content } = event.content;
  const { own } = room;
  const relation = content['m.relates_to'];
  const file = FILE_TYPES.includes(msgtype) && url ? { name: filename ?? body, ref: url } : undefined;
  if (relation?.rel_type === 'm.replace' || !(file || (body && ['m.text', 'm.emote'].includes(msgtype))))
    return undefined;

  const repliedTo = relation?.['m.in_reply_to']?.event_id;
  // A file's body is its name, unless it is a caption. Older apps quote what they reply to.
  const written = file?.name === body ? '' : repliedTo ? body.replace(/^> (\* )?<@.*\n(>.*\n)*\n/, '') : body;
  const named = namedIn(written, formatted_body).filter(({ user }) => own.has(user));
  const mentioned = [...named.map(({ user }) => user), ...(content['m.mentions']?.user_ids ?? [])];
  if (repliedTo && !relation.is_falling_back && !mentioned.some((user) => own.has(user)))
    mentioned.push((await room.event(repliedTo))?.sender ?? '');
  return {
    type: 'message' as const,
    place: placeOf(event, room),
    text: named.reduce((text, { user, label }) => without(text, label, user === own.bot), written).trim(),
    addressed: mentioned.some((user) => own.has(user)),
    agent: mentioned.map((user) => own.agentOf(user)).find(Boolean),
    attachments: file ? [file] : [],
  };
}

/** The users in pills and those spelled out, each with what stands for it in the plain text. */
function namedIn(plain: string, html: string): { user: string; label: string }[] {
  const pills = [...(html.split('</mx-reply>').at(-1) ?? '').matchAll(PILL)].map(
    ([, id = '', label = '']) => ({
      user: id.replace(/%([0-7][\da-f])/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16))),
      label: label.replace(/&(#?\w+);/g, (whole, name: string) => ENTITIES[name] ?? whole),
    }),
  );
  return [...pills, ...(plain.match(USER_ID) ?? []).map((user) => ({ user, label: user }))];
}

/** An agent's name inside a sentence is part of what is said, so it goes only from the start. */
function without(text: string, label: string, anywhere: boolean): string {
  if (!label || label.length > 255) return text;
  const name = label.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const mention = String.raw`(?:\[${name}\]\(https://matrix\.to/[^)\s]*\)|@?${name}(?![\p{L}\p{N}]))[:,]? ?`;
  return text.replace(
    new RegExp((anywhere ? String.raw`(?<![\p{L}\p{N}])` : String.raw`^\s*`) + mention, 'u'),
    '',
  );
}
