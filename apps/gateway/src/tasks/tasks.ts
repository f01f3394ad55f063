import { Bus, isOutage, recordKind } from '@convoke/bus';
import {
  bulkResultSchema,
  bulkTasksSchema,
  Problem,
  taskActionSchema,
  taskHasEnded,
  type Principal,
} from '@convoke/contracts';
import { audit, inOrder, RUN_INDEX, runs, tasks, type Task } from '@convoke/state';
import { Injectable } from '@nestjs/common';
import pMap from 'p-map';
import { z } from 'zod';
import { outOfReach, reachesRun } from '../access/access';
import { RUN_ID } from '../access/access.guard';
import { pageOfIndex, type Page } from '../http/paging';
import { Retries } from '../runs/retries';

/** Tasks that a human has taken off the boards that span runs. Their runs keep them. */
const deletedTasks = recordKind<string>('deleted-task');

/** Reads and changes tasks for a human, across runs. */
@Injectable()
export class Tasks {
  constructor(
    private readonly bus: Bus,
    private readonly retries: Retries,
  ) {}

  /** A page counts runs, the latest first, and passes over those with no task to show. */
  async list(
    human: Principal,
    page: Page,
    wanted: (task: Task) => boolean,
  ): Promise<{ items: (Task & { run_id: string })[]; next_cursor: string | null }> {
    const { bus } = this;
    const { items, next_cursor } = await pageOfIndex(bus, RUN_INDEX, page, async (id) => {
      const run = await bus.read.get(runs(id));
      if (!run || !reachesRun(human, run)) return undefined;
      const [all, deleted] = await Promise.all([bus.read.all(tasks, id), bus.read.all(deletedTasks, id)]);
      const gone = new Set(deleted);
      const shown = inOrder(all).filter((task) => !gone.has(task.id) && wanted(task));
      return shown.length > 0 ? shown.map((task) => ({ ...task, run_id: id })) : undefined;
    });
    return { items: items.flat(), next_cursor };
  }

  async act(
    human: Principal,
    runId: string,
    id: string,
    action: z.infer<typeof taskActionSchema>,
  ): Promise<void> {
    const { bus } = this;
    const run = RUN_ID.test(runId) ? await bus.read.get(runs(runId)) : undefined;
    if (run && !reachesRun(human, run)) throw outOfReach(human, run.id);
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

/** A team's board has its members' tasks and those that its lead was given. */
export const isOfTeam = (task: Task, team: string): boolean =>
  [task.team, task.delegator.team].some((each) => each.toLowerCase() === team.toLowerCase());
