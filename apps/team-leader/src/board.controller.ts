import { Bus, type Change } from '@convoke/bus';
import { Problem, taskHasEnded, type EventOf } from '@convoke/contracts';
import { tasks } from '@convoke/domain/board';
import { recall } from '@convoke/domain/conversations';
import { pendingRetries } from '@convoke/domain/runs';
import { Timers } from '@convoke/platform';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { Board, DEADLINE_TIMER, type Surroundings } from './board/board';
import { takeCommands } from './board/commands';
import { checkDeadline } from './board/deadlines';
import { closeBoard } from './board/ending';
import { cancel, retry } from './board/updates';
import { endWait, WAIT_TIMER } from './board/waiting';
import { effectsInLog, rememberEffects } from './retry/effects';
import { finishRetry, retryRun } from './retry/retry-run';
import { finishGitJob } from './teammates/merging';

/** Wires the board's rules to the bus. */
@Controller()
export class BoardController {
  private readonly surroundings: Surroundings;

  constructor(
    private readonly bus: Bus,
    timers: Timers,
  ) {
    this.surroundings = {
      recall: (team, run, request) => recall(bus, team, run, request),
      turnState: async (turn) =>
        (await bus.outages.holdsUp(turn.run)) ? { state: 'parked' } : bus.read.turnState(turn),
      isServed: async ({ service }) => (await bus.presence.alive()).includes(service),
    };
    timers.on(DEADLINE_TIMER, ({ id }) => this.whileRunLasts((board) => checkDeadline(board, id)));
    timers.on(WAIT_TIMER, ({ id }) => this.whileRunLasts((board) => endWait(board, id, 'The time is up.')));
  }

  @EventPattern('board.asked')
  asked(event: EventOf<'board.asked'>) {
    return this.bus.handle(
      event,
      this.whileRunLasts((board) => takeCommands(board, event.data)),
      { readsWidely: true },
    );
  }

  @EventPattern('git.finished')
  gitFinished(event: EventOf<'git.finished'>) {
    return this.bus.handle(
      event,
      this.whileRunLasts((board) => finishGitJob(board, event.data)),
    );
  }

  @EventPattern('task.retry_requested')
  async retryRequested(event: EventOf<'task.retry_requested'>) {
    const effects = await effectsInLog(this.bus, event.run);
    return this.bus.handle(event, (change) =>
      Board.apply(change, this.surroundings, async (board) => {
        if (board.concluded)
          throw new Problem('conflict', `${event.run} has just ended. Retry it again to have it go on.`);
        if (await change.get(pendingRetries(event.run)))
          throw new Problem(
            'conflict',
            `${event.run} is being prepared for a retry. Try again once it goes on.`,
          );
        rememberEffects(change, effects);
        return retry(board, event.data.task, event.data.by);
      }),
    );
  }

  @EventPattern('run.retry_requested')
  async runRetryRequested(event: EventOf<'run.retry_requested'>) {
    const effects = await effectsInLog(this.bus, event.run);
    return this.bus.handle(event, (change) => retryRun(change, this.surroundings, event.data, effects));
  }

  @EventPattern('run.prepared_again')
  preparedAgain(event: EventOf<'run.prepared_again'>) {
    return this.bus.handle(event, this.whileRunLasts(finishRetry));
  }

  @EventPattern('task.cancel_requested')
  cancelRequested(event: EventOf<'task.cancel_requested'>) {
    return this.bus.handle(event, (change) =>
      Board.apply(change, this.surroundings, (board) => cancel(board, event.data.task, event.data.by)),
    );
  }

  @EventPattern('run.ended')
  async runEnded(event: EventOf<'run.ended'>) {
    // No task is made or reopened after a run's conclusion, and a retry waits until this is handled.
    if ((await this.bus.read.all(tasks, event.run)).every(({ status }) => taskHasEnded(status))) return;
    return this.bus.handle(event, (change) => Board.apply(change, this.surroundings, closeBoard));
  }

  private whileRunLasts(rule: (board: Board) => Promise<void>) {
    return (change: Change) =>
      Board.apply(change, this.surroundings, async (board) => (board.concluded ? undefined : rule(board)));
  }
}
