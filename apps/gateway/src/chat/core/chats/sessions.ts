import { Change, recordKind, type Stored } from '@convoke/bus';
import { CHAT_KINDS, profileChoiceSchema } from '@convoke/contracts';
import { z } from 'zod';

/** What a chat keeps for everyone in it. It has one from its first request. */
const chatSessionSchema = () =>
  z.object({
    kind: z.enum(CHAT_KINDS),
    used_at: z.string(),
    profile: profileChoiceSchema.optional(),
  });
export type ChatSession = Stored<typeof chatSessionSchema>;
export const chatSessions = recordKind('chat-session', { owner: 'gateway', schema: chatSessionSchema });
/** Members are `<used at> <chat>`. */
export const CHAT_INDEX = 'chats';

/** How often a person has started afresh in a chat. */
export const resets = recordKind('resets', { owner: 'gateway', schema: () => z.number() });
/** A person's latest run in a chat. */
export const latestInChat = recordKind('latest-in-chat', { owner: 'gateway', schema: () => z.string() });

/** Moves the chat to the top of the list. */
export async function touchSession(change: Change, fields: Omit<ChatSession, 'used_at'>): Promise<void> {
  const earlier = await change.get(chatSessions(change.space));
  if (earlier) change.unindex(CHAT_INDEX, `${earlier.used_at} ${change.space}`);
  change.put(chatSessions(change.space), { ...earlier, ...fields, used_at: change.nowIso });
  change.index(CHAT_INDEX, `${change.nowIso} ${change.space}`);
}

/** A person's next request in this chat begins a new conversation. */
export async function startAfresh(change: Change, person: string): Promise<void> {
  change.put(resets(change.space, person), ((await change.get(resets(change.space, person))) ?? 0) + 1);
  change.delete(latestInChat(change.space, person));
}
