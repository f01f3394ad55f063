import { Bus, crashPoint } from '@convoke/bus';
import type { EventOf } from '@convoke/contracts';
import {
  approvals,
  decideApproval,
  expireApproval,
  EXPIRY_TIMER,
  openApproval,
  REMINDER_TIMER,
  remindApprovers,
  withdrawApproval,
  withdrawPendingApprovals,
} from '@convoke/domain/approvals';
import { Timers } from '@convoke/platform';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';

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
          expireApproval(change, id),
    );
    timers.on(
      REMINDER_TIMER,
      ({ id }) =>
        (change) =>
          remindApprovers(change, id),
    );
  }

  @EventPattern('approval.requested')
  requested(event: EventOf<'approval.requested'>) {
    crashPoint('approval:requested');
    return this.bus.handle(event, (change) => openApproval(change, event.data.request));
  }

  @EventPattern('approval.decision_requested')
  async decisionRequested(event: EventOf<'approval.decision_requested'>) {
    crashPoint('approval:deciding');
    await this.bus.handle(event, (change) => decideApproval(change, event.data));
    crashPoint('approval:decided');
  }

  @EventPattern('approval.withdrawn')
  withdrawn(event: EventOf<'approval.withdrawn'>) {
    return this.bus.handle(event, (change) => withdrawApproval(change, event.data.id));
  }

  @EventPattern('run.ended')
  async runEnded(event: EventOf<'run.ended'>) {
    // None is opened after a run's conclusion.
    if ((await this.bus.read.all(approvals, event.run)).every(({ status }) => status !== 'pending')) return;
    return this.bus.handle(event, withdrawPendingApprovals);
  }
}
