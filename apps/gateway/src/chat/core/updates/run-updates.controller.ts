import { Bus } from '@convoke/bus';
import { CHAT_EVENTS, type Approval, type RunEvent } from '@convoke/contracts';
import { runs } from '@convoke/domain/runs';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { Humans } from '../../../api/access/humans';
import { mayDecide } from '../access/admission';
import { arrive, post } from '../chats/chat';
import { directChats, Readers } from '../access/readers';
import { TeamRooms } from './team-rooms';
import { approvalPost } from '../chats/wording';

/** Wakes a run's chat when there is something to tell it. */
@Controller()
export class RunUpdatesController {
  constructor(
    private readonly bus: Bus,
    private readonly humans: Humans,
    private readonly readers: Readers,
    private readonly teamRooms: TeamRooms,
  ) {}

  @EventPattern([...CHAT_EVENTS, 'run.ended', 'run.retried'])
  async happened(event: RunEvent) {
    const { bus } = this;
    const chat = (await bus.read.get(runs(event.run)))?.reply_to?.chat;
    if (chat) await bus.transact(chat, (change) => arrive(change, { type: 'news', run: event.run }));
    await this.teamRooms.notice(event, chat);
    if (event.type === 'approval.opened') await this.callApprovers(event.data.approval, chat);
  }

  /** Whoever an approval names gets it in their own chat, wherever the run came from. */
  private async callApprovers(approval: Approval, runChat: string | undefined): Promise<void> {
    for (const name of approval.terms.approvers) {
      const human = await this.humans.principal(name);
      const chat = human && (await this.bus.read.get(directChats(human)));
      if (!chat || chat === runChat || !mayDecide({ human, guest: false }, approval)) continue;
      if (!(await this.readers.stillReading(chat, human))) continue;
      const operation = { id: `${approval.id}:${chat}`, rememberMs: 3_600_000 };
      await this.bus.transact(
        chat,
        (change) => post(change, { ...approvalPost(approval), run: approval.run_id }),
        { operation },
      );
    }
  }
}
