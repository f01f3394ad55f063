import { Bus, isOutage } from '@convoke/bus';
import { Problem, taskActionSchema, taskHasEnded, type Principal, type TaskStatus } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { deletedTasks, ONLY_CHECKS_COMPLETE, tasks } from '@convoke/domain/board';
import { runs } from '@convoke/domain/runs';
import { Injectable } from '@nestjs/common';
import pMap from 'p-map';
import { z } from 'zod';
import { refuseRun } from '../access/access';
import { RUN_ID } from '../access/access.guard';
import { Retries } from '../runs/retries';

const CHANGES_AT_ONCE = 16;

/** An action, or the status that a task is to have. */
export type TaskChange = z.infer<typeof taskActionSchema> | TaskStatus;

/** Makes a change for each item. One that is refused holds up no other. */
export async function changeEach<Item extends object>(items: Item[], change: (item: Item) => Promise<void>) {
  const distinct = [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
  const refusal = (error: Error) =>
    error instanceof Problem && !isOutage(error) ? error.message : Promise.reject(error);
  const reasons = await pMap(distinct, (item) => change(item).then(() => '', refusal), {
    concurrency: CHANGES_AT_ONCE,
  });
  const refused = distinct.flatMap((item, index) =>
    reasons[index] ? [{ ...item, reason: reasons[index] }] : [],
  );
  return { done: distinct.length - refused.length, refused };
}

/** Changes tasks for a human, across runs. */
@Injectable()
export class Tasks {
  constructor(
    private readonly bus: Bus,
    private readonly retries: Retries,
  ) {}

  async act(human: Principal, runId: string, id: string, wanted: TaskChange): Promise<void> {
    const { bus } = this;
    const run = RUN_ID.test(runId) ? await bus.read.get(runs(runId)) : undefined;
    if (run) await refuseRun(bus, human, run);
    const task = run && (await bus.read.get(tasks(runId, id)));
    if (!task) throw new Problem('not_found', `${runId} has no task ${id}.`);
    const request = { by: human.name, task: id };
    switch (wanted) {
      case 'retry':
      case 'pending':
        // A run that was retried takes a second request for a task as fulfilled.
        if (run.retried && !['failed', 'cancelled', 'blocked', 'pending'].includes(task.status))
          throw new Problem(
            'conflict',
            `${id} is ${task.status}. Only a failed, cancelled or blocked task can be retried.`,
          );
        return this.retries.retry(human, run, { task: id });
      case 'cancel':
      case 'cancelled':
        return bus.ask(runId, 'task.cancel_requested', request);
      case 'failed':
      case 'blocked':
        return bus.ask(runId, 'task.cancel_requested', { ...request, status: wanted });
      case 'assigned':
      case 'in_progress':
        throw new Problem(
          'conflict',
          `${id} starts when its agent takes it. To start it again, set it to pending.`,
        );
      case 'in_review':
      case 'completed':
        throw new Problem('conflict', `${id} cannot be set to ${wanted}: ${ONLY_CHECKS_COMPLETE}`);
      case 'delete':
        if (!taskHasEnded(task.status)) await bus.ask(runId, 'task.cancel_requested', request);
        return bus.transact(runId, (change) => {
          change.put(deletedTasks(runId, id), id);
          change.emit('task.deleted', { task: id });
          audit(change, human.name, 'task.delete', id);
        });
    }
  }
}
