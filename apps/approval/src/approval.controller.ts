import { Bus, crashPoint } from '@convoke/bus';
import type { EventOf } from '@convoke/contracts';
import { approvals } from '@convoke/domain/approvals';
import { Timers } from '@convoke/platform';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { decide } from './decisions';
import { expire, EXPIRY_TIMER, open, remind, REMINDER_TIMER, withdraw } from './life';

@Controller()
export class ApprovalController {
  constructor(
    private readonly bus: Bus,
    timers: Timers,
  ) {
    timers.on(
      EXPIRY_TIMER,
      ({ id }) =>
        (change) =>
          expire(change, id),
    );
    timers.on(
      REMINDER_TIMER,
      ({ id }) =>
        (change) =>
          remind(change, id),
    );
  }

  @EventPattern('approval.requested')
  requested(event: EventOf<'approval.requested'>) {
    crashPoint('approval:requested');
    return this.bus.handle(event, (change) => open(change, event.data.request));
  }

  @EventPattern('approval.decision_requested')
  async decisionRequested(event: EventOf<'approval.decision_requested'>) {
    crashPoint('approval:deciding');
    await this.bus.handle(event, (change) => decide(change, event.data));
    crashPoint('approval:decided');
  }

  @EventPattern('approval.withdrawn')
  withdrawn(event: EventOf<'approval.withdrawn'>) {
    return this.bus.handle(event, (change) => withdraw(change, event.data.id));
  }

  @EventPattern('run.ended')
  async runEnded(event: EventOf<'run.ended'>) {
    // None is opened after a run's conclusion.
    if ((await this.bus.read.all(approvals, event.run)).every(({ status }) => status !== 'pending')) return;
    return this.bus.handle(event, async (change) => {
      for (const { id, status } of await change.peekAll(approvals))
        if (status === 'pending') await withdraw(change, id);
    });
  }
}
