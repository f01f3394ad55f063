import { Change, recordKind, type Stored } from '@convoke/bus';
import { deliverySchema, Problem, type Delivery } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { z } from 'zod';
import { post, postingSchema, type Chat, type Posting } from '../chats/chat';

/** `listed_at` is when the first lost part of its reply was kept, so that all of them are listed together. */
const keptSchema = () => deliverySchema.extend({ post: postingSchema(), listed_at: z.string().optional() });
type Kept = Stored<typeof keptSchema>;
export const undelivered = recordKind('undelivered', { owner: 'gateway', schema: keptSchema });

/** The latest post of a chat that has lost a part. */
const lastLoss = recordKind('last-loss', {
  owner: 'gateway',
  schema: () => z.object({ post: z.string(), at: z.string() }),
});

/** The index is read backwards, so the id of an earlier part ends in a greater number. */
const LAST_PART = 999_999;

const listedAt = ({ listed_at, at }: Kept) => listed_at ?? at;
export const inOrderOfSending = (a: Kept, b: Kept): number =>
  listedAt(a).localeCompare(listedAt(b)) || b.id.localeCompare(a.id);

/** Members are `<listed at> <delivery id>`. */
export const UNDELIVERED_INDEX = 'undelivered';

export const textOf = (what: Posting): string =>
  what.type === 'text' ? what.markdown : `[The file ${what.name}]`;

/** A delivery's id names its chat. */
export const chatOfDelivery = (id: string): string => `chat-${/^delivery-([0-9a-f]{32})-/.exec(id)?.[1]}`;

/** Keeps a post where people can see it. Whether to risk sending it twice is for them to say. */
export async function keepUndelivered(
  change: Change,
  { channel, place }: Chat,
  what: Posting & { id: string },
  status: Delivery['status'],
  reason: string,
  part?: Delivery['part'],
): Promise<void> {
  const ending = part ? `${what.id}-${LAST_PART - part.number}` : change.newId();
  const id = `delivery-${change.space.slice('chat-'.length)}-${ending}`;
  const last = part && (await change.get(lastLoss(change.space)));
  const listed_at = last?.post === what.id ? last.at : change.nowIso;
  if (part) change.put(lastLoss(change.space), { post: what.id, at: listed_at });
  change.put(undelivered(change.space, id), {
    id,
    channel,
    chat: place.chat,
    status,
    reason,
    text: textOf(what),
    part,
    at: change.nowIso,
    listed_at,
    post: what,
  });
  change.index(UNDELIVERED_INDEX, `${listed_at} ${id}`);
}

export async function settleDelivery(
  change: Change,
  by: string,
  id: string,
  action: 'resend' | 'dismiss',
): Promise<void> {
  const delivery = await change.get(undelivered(change.space, id));
  if (!delivery) throw new Problem('not_found', `There is no undelivered message ${id}.`);
  change.delete(undelivered(change.space, id));
  change.unindex(UNDELIVERED_INDEX, `${listedAt(delivery)} ${id}`);
  audit(change, by, `delivery.${action}`, id);
  if (action === 'resend') post(change, delivery.post);
}
