import { Bus, type Change } from '@convoke/bus';
import {
  hasEnded,
  MANAGER_TEAM,
  messageRequestSchema,
  Problem,
  reaches,
  resumeSchema,
  retrySchema,
  TOP_ACTOR,
  type Agent,
  type Principal,
  type RaisedCap,
  type Run,
  type RunControl,
} from '@convoke/contracts';
import { reachesRun } from '@convoke/domain/access';
import { addressees, steer } from '@convoke/domain/actors';
import { agentWithCap, appliedCaps, recordOfAgent } from '@convoke/domain/budget';
import { personId } from '@convoke/domain/definitions';
import { runs, snapshots, viewOfRun } from '@convoke/domain/runs';
import { Secrets } from '@convoke/platform';
import { sha256 } from '@convoke/workspace';
import { Body, Controller, Headers, HttpCode, Param, Post, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller, outOfReach, refuseBorrowedRights, TheRun } from '../access/access';
import { Teams } from '../teams/teams';
import { attachSchema } from './events.controller';
import { IDEMPOTENCY_WINDOW_MS } from './intake/request';
import { Retries } from './retries';
import { Snapshots } from './snapshots';

/** A cancel has taken effect when it is acknowledged. This is only for the reply to show the run as ended. */
const ENDING_WAIT_MS = 1500;

@Controller('v1/runs/:run')
export class ControlsController {
  constructor(
    private readonly bus: Bus,
    private readonly snapshots: Snapshots,
    private readonly secrets: Secrets,
    private readonly retries: Retries,
    private readonly teams: Teams,
  ) {}

  @Post('messages')
  @Access('operator', { ownReach: true })
  @HttpCode(202)
  async message(
    @Caller() human: Principal,
    @TheRun() run: Run,
    @Body({ schema: messageRequestSchema }) { text, to }: z.infer<typeof messageRequestSchema>,
    @Headers('idempotency-key') key?: string,
  ) {
    const operation = key
      ? {
          id: `steer:${sha256(JSON.stringify([personId(human), key, text, to]))}`,
          rememberMs: IDEMPOTENCY_WINDOW_MS,
        }
      : undefined;
    // The run may have ended since, and would then refuse what it has taken.
    const repeated = operation && (await this.bus.resultOf<string[]>(run.id, operation));
    if (repeated) return { delivered_to: repeated };
    const rule = async (change: Change) => {
      // Someone who reaches only a part of the run learns nothing of who else is in it.
      const whole = reachesRun(human, run);
      const all = await addressees(change, run, to).catch((error: unknown) =>
        whole ? Promise.reject(error as Error) : [],
      );
      const inReach = all.filter(
        ({ team, agent, kind }) => whole || reaches(human, team, kind === 'worker' ? agent : null),
      );
      if (inReach.length === 0) throw outOfReach(human, run.id);
      if (inReach.some(({ id }) => id === TOP_ACTOR)) refuseBorrowedRights(human, run);
      for (const addressee of inReach) await steer(change, addressee, human.name, this.secrets.redact(text));
      return inReach.map(({ agent }) => agent);
    };
    return { delivered_to: await this.bus.transact(run.id, rule, { operation }) };
  }

  @Post('pause')
  @Access('operator')
  @HttpCode(200)
  async pause(@Caller() human: Principal, @TheRun() run: Run) {
    await this.control(human, run, { action: 'pause' });
    return viewOfRun(this.bus, run.id);
  }

  @Post('resume')
  @Access('operator')
  @HttpCode(200)
  async resume(
    @Caller() human: Principal,
    @TheRun() run: Run,
    @Body({ schema: resumeSchema }) { budget, team_caps, cap, definition }: z.infer<typeof resumeSchema>,
    @Query({ schema: attachSchema }) { attach }: z.infer<typeof attachSchema>,
  ) {
    if ((team_caps ?? cap) && human.role !== 'admin')
      throw new Problem('forbidden', "Only an administrator may change a team's or an agent's caps.");
    const moneyCap = [budget, team_caps?.daily, team_caps?.monthly].find((caps) => caps?.max_cost_usd);
    if (moneyCap)
      await this.snapshots.checkModels(
        (await this.bus.read.get(snapshots(run.id))) ?? { teams: [] },
        run.agent,
        moneyCap,
      );
    if (definition) await this.snapshots.reconnect(human, run, definition);
    if (cap) await this.raiseAppliedCap(human, run, cap);
    if (attach) await this.bus.presence.attach(run.id);
    await this.control(human, run, { action: 'resume', budget, team_caps, cap });
    return viewOfRun(this.bus, run.id);
  }

  @Post('cancel')
  @Access('operator')
  @HttpCode(200)
  async cancel(@Caller() human: Principal, @TheRun() run: Run) {
    await this.control(human, run, { action: 'cancel' });
    for await (const _ of this.bus.changes(run.id, AbortSignal.timeout(ENDING_WAIT_MS))) {
      if (hasEnded((await this.bus.read.get(runs(run.id)))?.status ?? 'running')) break;
    }
    return viewOfRun(this.bus, run.id);
  }

  @Post('retry')
  @Access('operator')
  @HttpCode(200)
  async retryRun(
    @Caller() human: Principal,
    @TheRun() run: Run,
    @Body({ schema: retrySchema }) request: z.infer<typeof retrySchema>,
    @Query({ schema: attachSchema }) { attach }: z.infer<typeof attachSchema>,
    @Headers('idempotency-key') idempotencyKey?: string,
  ) {
    if (attach) await this.bus.presence.attach(run.id);
    await this.retries.retry(human, run, { ...request, idempotencyKey });
    return viewOfRun(this.bus, run.id);
  }

  @Post('tasks/:task/retry')
  @Access('operator')
  @HttpCode(200)
  async retry(@Caller() human: Principal, @TheRun() run: Run, @Param('task') task: string) {
    await this.retries.retry(human, run, { task });
    return viewOfRun(this.bus, run.id);
  }

  /** A team that has caps of its own overrules the run's copy of them. */
  private async raiseAppliedCap(human: Principal, run: Run, cap: RaisedCap): Promise<void> {
    const { teams = [] } = (await this.bus.read.get(snapshots(run.id))) ?? {};
    if (cap.agent) return this.raiseAgentCap(human, agentWithCap({ teams }, cap), cap);
    if (cap.team !== MANAGER_TEAM && !teams.some(({ name }) => name === cap.team))
      throw new Problem('invalid', `Team "${cap.team}" has no part in ${run.id}.`, { field: 'cap.team' });
    const applied = (await appliedCaps(this.bus, cap.team))?.[cap.period]?.[cap.limit];
    if (applied !== undefined && applied < cap.value)
      await this.teams.edit(human.name, 'team.update', cap.team, { edit: 'raise_cap', cap });
  }

  private async raiseAgentCap(human: Principal, agent: Agent | undefined, cap: RaisedCap): Promise<void> {
    if (!agent)
      throw new Problem('invalid', `Agent "${cap.agent}" has no part in this run.`, { field: 'cap.agent' });
    const record = recordOfAgent(await this.teams.definitions(), cap.team, agent);
    if (record && (record.definition.budget?.[cap.period]?.[cap.limit] ?? Infinity) < cap.value)
      await this.teams.edit(human.name, 'agent.update', agent.name, {
        edit: 'raise_cap',
        cap: { ...cap, agent: record.id },
      });
  }

  private control(human: Principal, run: Run, control: RunControl): Promise<void> {
    return this.bus.ask(run.id, 'run.control_requested', { by: human.name, control });
  }
}
