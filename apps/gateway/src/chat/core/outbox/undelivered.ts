import { Change, recordKind } from '@convoke/bus';
import { deliverySchema, Problem, type Delivery } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { post, postingSchema, type Chat, type Posting } from '../chats/chat';

export const undelivered = recordKind('undelivered', {
  owner: 'gateway',
  schema: () => deliverySchema.extend({ post: postingSchema() }),
});
/** Members are `<at> <delivery id>`. */
export const UNDELIVERED_INDEX = 'undelivered';

export const textOf = (what: Posting): string =>
  what.type === 'text' ? what.markdown : `[The file ${what.name}]`;

/** A delivery's id names its chat. */
export const chatOfDelivery = (id: string): string => `chat-${/^delivery-([0-9a-f]{32})-/.exec(id)?.[1]}`;

/** Keeps a post where people can see it. Whether to risk sending it twice is for them to say. */
export function keepUndelivered(
  change: Change,
  { channel, place }: Chat,
  what: Posting,
  status: Delivery['status'],
  reason: string,
): void {
  const id = `delivery-${change.space.slice('chat-'.length)}-${change.newId()}`;
  change.put(undelivered(change.space, id), {
    id,
    channel,
    chat: place.chat,
    status,
    reason,
    text: textOf(what),
    at: change.nowIso,
    post: what,
  });
  change.index(UNDELIVERED_INDEX, `${change.nowIso} ${id}`);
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
  change.unindex(UNDELIVERED_INDEX, `${delivery.at} ${id}`);
  audit(change, by, `delivery.${action}`, id);
  if (action === 'resend') post(change, delivery.post);
}
