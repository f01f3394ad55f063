import { Bus } from '@convoke/bus';
import type { EventOf } from '@convoke/contracts';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { changeDefinition } from './changes';

@Controller()
export class DefinitionsController {
  constructor(private readonly bus: Bus) {}

  @EventPattern('definition.change_requested')
  changeRequested(event: EventOf<'definition.change_requested'>) {
    return this.bus.handle(event, (change) => changeDefinition(change, event.data.by, event.data.change));
  }
}
