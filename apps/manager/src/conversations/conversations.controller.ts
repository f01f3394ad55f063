import { Bus } from '@convoke/bus';
import type { EventOf } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { Workspaces } from '@convoke/domain/workspaces';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { deleteConversation } from './deletion';

@Controller()
export class ConversationsController {
  constructor(
    private readonly bus: Bus,
    private readonly workspaces: Workspaces,
  ) {}

  @EventPattern('conversation.delete_requested')
  async deleteRequested(event: EventOf<'conversation.delete_requested'>) {
    const { by, conversation } = event.data;
    const deleting = deleteConversation(this.bus, this.workspaces.blobs, conversation);
    await deleting.catch(() => {});
    return this.bus.handle(event, async (change) =>
      audit(change, by, 'conversation.delete', conversation, { runs: await deleting }),
    );
  }
}
