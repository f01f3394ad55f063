import { Bus } from '@convoke/bus';
import { hasEnded, type EventOf } from '@convoke/contracts';
import { runs } from '@convoke/domain/runs';
import { Timers } from '@convoke/platform';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { changeSchedule, fire, SCHEDULE_TIMER, takeAnswer } from './schedules';

@Controller()
export class SchedulesController {
  constructor(
    private readonly bus: Bus,
    timers: Timers,
  ) {
    const isLive = async (id: string) => !hasEnded((await bus.read.get(runs(id)))?.status ?? 'cancelled');
    timers.on(
      SCHEDULE_TIMER,
      ({ id }) =>
        (change) =>
          fire(change, id, isLive),
    );
  }

  @EventPattern('schedule.change_requested')
  changeRequested(event: EventOf<'schedule.change_requested'>) {
    return this.bus.handle(event, (change) => changeSchedule(change, event.data));
  }

  @EventPattern('schedule.answered')
  answered(event: EventOf<'schedule.answered'>) {
    return this.bus.handle(event, (change) => takeAnswer(change, event.data));
  }
}
