import { Bus, isOutage } from '@convoke/bus';
import {
  bulkResultSchema,
  bulkTasksSchema,
  Problem,
  taskActionSchema,
  taskHasEnded,
  type Principal,
} from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { deletedTasks, tasks } from '@convoke/domain/board';
import { runs } from '@convoke/domain/runs';
import { Injectable } from '@nestjs/common';
import pMap from 'p-map';
import { z } from 'zod';
import { refuseRun } from '../access/access';
import { RUN_ID } from '../access/access.guard';
import { Retries } from '../runs/retries';

/** Changes tasks for a human, across runs. */
@Injectable()
export class Tasks {
  constructor(
    private readonly bus: Bus,
    private readonly retries: Retries,
  ) {}

  async act(
    human: Principal,
    runId: string,
    id: string,
    action: z.infer<typeof taskActionSchema>,
  ): Promise<void> {
    const { bus } = this;
    const run = RUN_ID.test(runId) ? await bus.read.get(runs(runId)) : undefined;
    if (run) await refuseRun(bus, human, run);
    const task = run && (await bus.read.get(tasks(runId, id)));
    if (!task) throw new Problem('not_found', `${runId} has no task ${id}.`);
    const request = { by: human.name, task: id };
    if (action === 'retry') return this.retries.retry(human, run, { task: id });
    if (action === 'cancel') return bus.ask(runId, 'task.cancel_requested', request);
    if (!taskHasEnded(task.status)) await bus.ask(runId, 'task.cancel_requested', request);
    await bus.transact(runId, (change) => {
      change.put(deletedTasks(runId, id), id);
      change.emit('task.deleted', { task: id });
      audit(change, human.name, 'task.delete', id);
    });
  }

  async actOnAll(
    human: Principal,
    { action, tasks: chosen }: z.infer<typeof bulkTasksSchema>,
  ): Promise<z.infer<typeof bulkResultSchema>> {
    const refusal = (error: unknown) =>
      error instanceof Problem && !isOutage(error) ? error.message : Promise.reject(error as Error);
    const reasons = await pMap(
      chosen,
      ({ run_id, id }) => this.act(human, run_id, id, action).then(() => '', refusal),
      { concurrency: 16 },
    );
    const refused = chosen.flatMap((task, index) =>
      reasons[index] ? [{ ...task, reason: reasons[index] }] : [],
    );
    return { done: chosen.length - refused.length, refused };
  }
}
