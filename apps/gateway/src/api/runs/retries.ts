import { isDeepStrictEqual } from 'node:util';
import { Bus } from '@convoke/bus';
import { hasEnded, Problem, type retrySchema, type Principal, type Run } from '@convoke/contracts';
import { halts } from '@convoke/domain/actors';
import { inOrder, tasks } from '@convoke/domain/board';
import { personId } from '@convoke/domain/definitions';
import { conclusions, nextSnapshots, replacementsAmong, runs, snapshots } from '@convoke/domain/runs';
import { sha256 } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import type { z } from 'zod';
import { IDEMPOTENCY_WINDOW_MS } from './intake/request';
import { Overload } from './overload';
import { definitionsForRetry } from './retry-definitions';
import { Snapshots } from './snapshots';

/** How long a retry waits for the run's last steps: its commit, its files and the closing of its board. */
const CLOSING_WAIT_MS = 30_000;

type RetryRequest = z.infer<typeof retrySchema> & { idempotencyKey?: string };

/** Has what came to nothing in a run done again, whether the run is live or has ended. */
@Injectable()
export class Retries {
  constructor(
    private readonly bus: Bus,
    private readonly snapshots: Snapshots,
    private readonly overload: Overload,
  ) {}

  async retry(human: Principal, seen: Run, request: RetryRequest): Promise<void> {
    const { bus } = this;
    const { id } = seen;
    const { task, budget, definition, model, idempotencyKey } = request;
    if ((await this.timesAtFirstAsking(human, seen, idempotencyKey)) !== timesRetried(seen)) return;

    const run = await this.closedOrLive(id);
    if (run.ended_at && timesRetried(run) === timesRetried(seen)) {
      await this.overload.refuseNewRun();
      await this.stageDefinitions(human, run, request);
      const order = { by: human.name, task: task ?? null, budget, ended_at: run.ended_at };
      if (await bus.ask<boolean>(id, 'run.retry_requested', order)) return;
    }
    const current = (await bus.read.get(runs(id))) ?? run;
    if (hasEnded(current.status)) return;
    if ((definition ?? model) && !run.ended_at && !current.retried)
      throw new Problem(
        'conflict',
        `${id} is live, and keeps its team and its models. Cancel it, and then retry it.`,
      );
    if (budget?.max_cost_usd)
      await this.snapshots.checkModels(
        (await bus.read.get(snapshots(id))) ?? { teams: [] },
        run.agent,
        budget,
      );
    await this.retryLive(human, current, task);
    if (budget && !isDeepStrictEqual({ ...current.budget, ...budget }, current.budget))
      await bus.ask(id, 'run.control_requested', { by: human.name, control: { action: 'resume', budget } });
  }

  private async retryLive(human: Principal, run: Run, named: string | undefined): Promise<void> {
    const { read } = this.bus;
    const all = inOrder(await read.all(tasks, run.id));
    const isUnderWay = all.some(
      ({ id, status }) => id === named && !['failed', 'cancelled', 'blocked'].includes(status),
    );
    // The second click of two finds its wish fulfilled.
    if (isUnderWay && run.retried) return;
    const replacements = replacementsAmong(all);
    const chosen = named ? [named] : [];
    for (const { id, status, reviews, blocked_by, delegator } of named ? [] : all) {
      const isSetback = status === 'failed' || (status === 'blocked' && blocked_by !== 'dependency');
      if (isSetback && !reviews && !replacements.has(id) && !(await read.get(halts(run.id, delegator.id))))
        chosen.push(id);
    }
    if (chosen.length === 0 && !run.retried)
      throw new Problem(
        'conflict',
        `${run.id} has not ended, and has no failed or blocked task. To go on with a run that waits, resume it.`,
      );
    for (const task of chosen) await this.bus.ask(run.id, 'task.retry_requested', { by: human.name, task });
  }

  /** A request that is sent again after its retry has ended too must not start another. */
  private timesAtFirstAsking(human: Principal, run: Run, key: string | undefined): Promise<number> | number {
    if (!key) return timesRetried(run);
    const id = sha256(JSON.stringify([personId(human), run.id, key]));
    return this.bus.transact(`request-${id}`, () => timesRetried(run), {
      operation: { id, rememberMs: IDEMPOTENCY_WINDOW_MS },
    });
  }

  /** What is still under way in a concluded run would be taken for the retry's own work. */
  private async closedOrLive(id: string): Promise<Run> {
    const { read } = this.bus;
    for await (const _ of this.bus.changes(id, AbortSignal.timeout(CLOSING_WAIT_MS))) {
      const [conclusion, run] = await Promise.all([read.get(conclusions(id)), read.get(runs(id))]);
      if (!run) throw new Problem('not_found', `${id} has just been deleted.`);
      if (hasEnded(run.status) ? await read.isQuiet(id) : !conclusion) return run;
    }
    throw new Problem('unavailable', `${id} is still ending. Try again in a moment.`);
  }

  /** Leaves the present definitions for the retry to take, and refuses now what would fail at once. */
  private async stageDefinitions(human: Principal, run: Run, request: RetryRequest): Promise<void> {
    const { bus, snapshots } = this;
    const snapshot = await definitionsForRetry(bus, snapshots, human, run, request);
    const scripted = await snapshots.checkModels(snapshot, run.agent, { ...run.budget, ...request.budget });
    await bus.transact(run.id, async (change) => {
      if ((await change.get(runs(run.id)))?.ended_at === run.ended_at)
        change.put(nextSnapshots(run.id), { snapshot, scripted });
    });
  }
}

const timesRetried = ({ retried }: Run) => retried?.times ?? 0;
