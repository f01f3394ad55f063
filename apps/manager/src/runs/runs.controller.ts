import { Bus } from '@convoke/bus';
import { SYSTEM, type EventOf, type EventType } from '@convoke/contracts';
import { controlRun, pauseForBudget, conclude, FILES_NOT_KEPT, snapshots } from '@convoke/domain/runs';
import { Tracing } from '@convoke/platform';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { RunLife } from './run-life';
import { exportLongSpans } from './spans';

/** A run waits for these. The others come from a human, who is told that they went unanswered. */
const VITAL_EVENTS: string[] = [
  'run.requested',
  'run.retried',
  'run.prepared_again',
  'skills.requested',
  'skills.resolved',
  'repository.requested',
  'repository.opened',
  'budget.spent',
  'board.asked',
  'approval.requested',
  'git.requested',
  'git.finished',
  'check.requested',
] satisfies EventType[];
const ENDING_EVENTS: string[] = [
  'run.concluded',
  'repository.close_requested',
  'repository.closed',
] satisfies EventType[];

@Controller()
export class RunsController {
  constructor(
    private readonly bus: Bus,
    private readonly life: RunLife,
    private readonly tracing: Tracing,
  ) {}

  @EventPattern('run.requested')
  async requested(event: EventOf<'run.requested'>) {
    return this.bus.handle(event, await this.life.preparation(event.run, event.data.attachments));
  }

  @EventPattern('run.retried')
  async retried(event: EventOf<'run.retried'>) {
    return this.bus.handle(event, await this.life.preparationAgain(event.run));
  }

  @EventPattern('skills.resolved')
  async skillsResolved(event: EventOf<'skills.resolved'>) {
    await this.bus.transact(event.run, async (change) => {
      change.put(snapshots(event.run), {
        skills: event.data.teams,
        ...(await change.require(snapshots(event.run))),
      });
    });
    return this.bus.handle(event, await this.life.preparation(event.run));
  }

  @EventPattern('repository.opened')
  async repositoryOpened(event: EventOf<'repository.opened'>) {
    return this.bus.handle(event, await this.life.preparation(event.run));
  }

  @EventPattern('repository.closed')
  async repositoryClosed(event: EventOf<'repository.closed'>) {
    return this.bus.handle(event, await this.life.ending(event.run));
  }

  @EventPattern('run.control_requested')
  controlRequested(event: EventOf<'run.control_requested'>) {
    return this.bus.handle(event, (change) => controlRun(change, event.data));
  }

  @EventPattern('budget.spent')
  budgetSpent(event: EventOf<'budget.spent'>) {
    return this.bus.handle(event, (change) => pauseForBudget(change, event.data));
  }

  @EventPattern('run.concluded')
  async concluded(event: EventOf<'run.concluded'>) {
    return this.bus.handle(event, await this.life.ending(event.run), { readsWidely: true });
  }

  @EventPattern('run.ended')
  async ended(event: EventOf<'run.ended'>) {
    if (this.tracing.enabled) await exportLongSpans(this.bus, this.tracing, event.run);
  }

  @EventPattern('event.set_aside')
  async setAside(event: EventOf<'event.set_aside'>) {
    const { service, event_type: type, reason } = event.data;
    if (event.run === SYSTEM) return;
    if (ENDING_EVENTS.includes(type))
      return this.bus.handle(event, await this.life.ending(event.run, `${FILES_NOT_KEPT}: ${reason}`));
    if (!VITAL_EVENTS.includes(type)) return;
    return this.bus.handle(event, (change) =>
      conclude(change, {
        status: 'failed',
        answer: null,
        reason: `${service} could not handle ${type}: ${reason}`,
      }),
    );
  }
}
