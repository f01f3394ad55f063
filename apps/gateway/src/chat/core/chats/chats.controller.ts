import { Bus } from '@convoke/bus';
import { Problem, type ChatView, type Principal } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { personId } from '@convoke/domain/definitions';
import { conclusions, runs } from '@convoke/domain/runs';
import { Controller, Get, HttpCode, Param, Post, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller } from '../../../api/access/access';
import { pageOfIndex, pageSchema } from '../../../api/http/paging';
import { chats } from './chat';
import { CHAT_INDEX, chatSessions, latestInChat, startAfresh } from './sessions';

const filterSchema = pageSchema.extend({
  /** A channel's name, or a kind. */
  channel: z.string().toLowerCase().optional(),
  target: z.string().optional(),
});

@Controller('v1/chats')
export class ChatsController {
  constructor(private readonly bus: Bus) {}

  @Get()
  @Access('admin')
  async list(@Query({ schema: filterSchema }) { channel, target, ...page }: z.infer<typeof filterSchema>) {
    const { items, next_cursor } = await pageOfIndex(this.bus, CHAT_INDEX, page, async (id) => {
      const view = await this.viewOf(id);
      const isOnChannel = !channel || view?.kind === channel || view?.channel.toLowerCase() === channel;
      return isOnChannel && (target === undefined || view?.target === target) ? view : undefined;
    });
    return { chats: items, next_cursor };
  }

  /** What `/reset` does, for everyone in the chat. It also forgets the chat's profile. */
  @Post(':chat/reset')
  @Access('admin')
  @HttpCode(200)
  async reset(@Caller() { name: by }: Principal, @Param('chat') id: string) {
    const { bus } = this;
    const view = /^chat-[0-9a-f]{32}$/.test(id) ? await this.viewOf(id) : undefined;
    if (!view) throw new Problem('not_found', `There is no chat "${id}".`);
    for (const { latest_run: run } of view.conversations) {
      if (await bus.read.get(conclusions(run))) continue;
      await bus
        .ask(run, 'run.control_requested', { by, control: { action: 'cancel' } })
        .catch((error: unknown) => {
          // It has ended meanwhile.
          if (!(error instanceof Problem && error.kind === 'conflict')) throw error;
        });
    }
    await bus.transact(id, async (change) => {
      for (const { latest_run } of view.conversations) {
        const run = await bus.read.get(runs(latest_run));
        if (run) await startAfresh(change, personId(run.requester));
      }
      change.put(chatSessions(id), { ...(await change.require(chatSessions(id))), profile: undefined });
      audit(change, by, 'chat.reset', id, { channel: view.channel, chat: view.target });
    });
    return this.viewOf(id);
  }

  private async viewOf(id: string): Promise<ChatView | undefined> {
    const { read } = this.bus;
    const [chat, session, latest] = await Promise.all([
      read.get(chats(id)),
      read.get(chatSessions(id)),
      read.all(latestInChat, id),
    ]);
    if (!chat || !session) return undefined;
    return {
      id,
      channel: chat.channel,
      kind: session.kind,
      target: chat.place.chat,
      thread: chat.place.thread ?? null,
      profile: session.profile ?? null,
      used_at: session.used_at,
      conversations: (await Promise.all(latest.map((run) => read.get(runs(run))))).flatMap((run) =>
        run ? { id: run.conversation_key, human: run.requester.name, latest_run: run.id } : [],
      ),
    };
  }
}
