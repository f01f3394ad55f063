import { Bus, recordKind, type Rule } from '@convoke/bus';
import type { Approval, Channel, Principal, Run } from '@convoke/contracts';
import { maySeeRun } from '@convoke/domain/access';
import { approvals } from '@convoke/domain/approvals';
import { personId } from '@convoke/domain/definitions';
import { conclusions, runs } from '@convoke/domain/runs';
import { z } from 'zod';
import type { Inbound } from './platform';
import type { Visitor } from './admission';
import type { Chat } from './chat';
import { followings } from './news';

/** One thing that a person who is let in has written or pressed. */
export interface Visit extends Visitor {
  space: string;
  chat: Chat;
  channel: Channel;
  inbound: Inbound;
  conversation: string;
}

/** Markdown for the chat, or what to commit as the arrival is taken off the inbox. */
export type Answer = string | Rule<void> | undefined;

/** How often a person has started afresh in a chat. */
export const resets = recordKind('resets', { owner: 'gateway', schema: () => z.number() });
/** A person's latest run in a chat. */
export const latestInChat = recordKind('latest-in-chat', { owner: 'gateway', schema: () => z.string() });

/** Everyone in a chat has a conversation of their own, since a conversation also belongs to its caller. */
export const conversationIn = async (bus: Bus, space: string, human: Principal): Promise<string> =>
  `${space}-${(await bus.read.get(resets(space, personId(human)))) ?? 0}`;

export async function latestRunOf(bus: Bus, { space, human }: Visit): Promise<{ run?: Run; live?: Run }> {
  const id = await bus.read.get(latestInChat(space, personId(human)));
  const found = id ? await bus.read.get(runs(id)) : undefined;
  const run = found && (await maySeeRun(bus, human, found)) ? found : undefined;
  return { run, live: run && !(await bus.read.get(conclusions(run.id))) ? run : undefined };
}

/** What waits in a run and has been shown in this chat. A word with no id is for these, and never for something unseen. */
export async function shownIn(bus: Bus, space: string, run: Run | undefined): Promise<Approval[]> {
  if (!run) return [];
  const { shown = [] } = (await bus.read.get(followings(space, run.id))) ?? {};
  const all = await Promise.all(shown.map((id) => bus.read.get(approvals(run.id, id))));
  return all.flatMap((approval) => (approval?.status === 'pending' ? [approval] : []));
}
