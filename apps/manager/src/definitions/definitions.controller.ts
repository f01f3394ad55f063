import { Bus } from '@convoke/bus';
import type { EventOf } from '@convoke/contracts';
import { retryWaitingActors } from '@convoke/domain/actors';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { changeDefinition } from './changes';

@Controller()
export class DefinitionsController {
  constructor(private readonly bus: Bus) {}

  @EventPattern('definition.change_requested')
  async changeRequested(event: EventOf<'definition.change_requested'>) {
    await this.bus.handle(event, (change) => changeDefinition(change, event.data.by, event.data.change));
    await retryWaitingActors(this.bus);
  }
}
