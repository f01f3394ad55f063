import { isDeepStrictEqual } from 'node:util';
import { Bus } from '@convoke/bus';
import {
  budgetSchema,
  hasEnded,
  Problem,
  type Agent,
  type Principal,
  type Run,
  type Snapshot,
  type Team,
} from '@convoke/contracts';
import {
  conclusions,
  halts,
  inOrder,
  personId,
  replacementsAmong,
  runs,
  snapshots,
  tasks,
} from '@convoke/state';
import { sha256 } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Overload } from './overload';
import { Snapshots } from './snapshots';

/** How long a retry waits for the run's last steps: its commit, its files and the closing of its board. */
const CLOSING_WAIT_MS = 30_000;
const IDEMPOTENCY_WINDOW_MS = 24 * 3_600_000;

export const retrySchema = z
  .strictObject({ task: z.string().min(1).max(100).optional(), budget: budgetSchema.optional() })
  .default({});
type RetryRequest = z.infer<typeof retrySchema> & { idempotencyKey?: string };

/** Has what came to nothing in a run done again, whether the run is live or has ended. */
@Injectable()
export class Retries {
  constructor(
    private readonly bus: Bus,
    private readonly snapshots: Snapshots,
    private readonly overload: Overload,
  ) {}

  async retry(human: Principal, seen: Run, { task, budget, idempotencyKey }: RetryRequest): Promise<void> {
    const { bus } = this;
    const { id } = seen;
    const snapshot = (await bus.read.get(snapshots(id))) ?? { teams: [] };
    if (budget?.max_cost_usd) await this.snapshots.checkModels(snapshot, budget);
    if ((await this.timesAtFirstAsking(human, seen, idempotencyKey)) !== timesRetried(seen)) return;

    const run = await this.closedOrLive(id);
    if (run.ended_at && timesRetried(run) === timesRetried(seen)) {
      if (human.role !== 'admin') await this.refuseOutdated(human, run, snapshot);
      await this.overload.refuseNewRun();
      const request = { by: human.name, task: task ?? null, budget, ended_at: run.ended_at };
      if (await bus.ask<boolean>(id, 'run.retry_requested', request)) return;
    }
    const current = (await bus.read.get(runs(id))) ?? run;
    if (hasEnded(current.status)) return;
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

  /** A run keeps its definitions, so an old one would be a way round whatever has been forbidden since. */
  private async refuseOutdated(
    human: Principal,
    run: Run,
    { teams, added = [], from_file }: Snapshot,
  ): Promise<void> {
    const address = { team: run.team, agent: run.standalone ? run.agent : undefined };
    const { snapshot: present, profile } = await this.snapshots.targetOf(human, address);
    const changed = teams.find((team) => {
      const now = present.teams.find(({ name }) => name === team.name);
      return !now || safeguardsOf(team, added) !== safeguardsOf(now, added);
    });
    // The built-in team is made anew for each request, and nobody can change its rules.
    if (changed && (from_file || !profile))
      throw new Problem(
        'forbidden',
        `The grants or rules of team "${changed.name}" have changed since ${run.id} began, so only an administrator may retry it. Ask again in its conversation.`,
      );
  }
}

const timesRetried = ({ retried }: Run) => retried?.times ?? 0;

/** Without what a run adds to its own copy: models, spawned teammates, and a human's answer on `setup`. */
function safeguardsOf(team: Team, added: string[]): string {
  const { approvals, policies, stages, mcp_servers, web, sandbox, repository, teammates } = team;
  const grantsOf = ({
    allowed_tools,
    only_tools,
    network,
    read_only,
    state,
    check,
  }: Omit<Agent, 'name'>) => ({
    allowed_tools,
    only_tools,
    network,
    read_only,
    state,
    check,
  });
  return JSON.stringify([
    { approvals, policies, stages, mcp_servers, web, repository },
    { ...sandbox, setup_network: undefined },
    team.agents.filter(({ name }) => !added.includes(name)).map((agent) => [agent.name, grantsOf(agent)]),
    teammates && grantsOf(teammates),
  ]);
}
