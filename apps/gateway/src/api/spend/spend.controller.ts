import { Bus } from '@convoke/bus';
import {
  countDays,
  daysAfter,
  daysFrom,
  MANAGER_TEAM,
  MAX_SPEND_DAYS,
  Problem,
  reaches,
  SPEND_DIMENSIONS,
  type CapUse,
  type Principal,
  type SpendDimension,
  type SpendReport,
} from '@convoke/contracts';
import { useOfCaps } from '@convoke/domain/budget';
import { identified, readDefinitions } from '@convoke/domain/definitions';
import { Controller, Get, Query, Res } from '@nestjs/common';
import type { Response } from 'express';
import { z } from 'zod';
import { Access, Caller } from '../access/access';
import { rowsOf, sumOf } from './grouping';
import { seesWholeTeam, visibleTotals } from './visible-totals';

const daysSchema = z.object({ days: z.coerce.number().int().min(1).max(MAX_SPEND_DAYS).default(30) });
const day = z.iso.date('Write a day such as 2026-03-31.').optional();
const querySchema = daysSchema.extend({
  from: day,
  to: day,
  by: z.string().default(SPEND_DIMENSIONS.join()),
});
type SpendQuery = z.infer<typeof querySchema>;

function periodOf({ days, from, to = new Date().toISOString().slice(0, 10) }: Omit<SpendQuery, 'by'>) {
  from ??= daysAfter(to, 1 - days);
  if (from > to)
    throw new Problem('invalid', `The period ends on ${to}, before it begins.`, { field: 'from' });
  if (countDays(from, to) > MAX_SPEND_DAYS)
    throw new Problem('invalid', `A period may have ${MAX_SPEND_DAYS} days at most.`, { field: 'from' });
  return { from, to };
}

/** Two teams can each have an agent of one name, so an agent comes with its team. */
function dimensionsIn(list: string): SpendDimension[] {
  const names = list.split(',').map((name) => name.trim());
  const unknown = names.find((name) => !SPEND_DIMENSIONS.includes(name as SpendDimension));
  if (unknown !== undefined)
    throw new Problem(
      'invalid',
      `Spend is not kept by "${unknown}". Choose from: ${SPEND_DIMENSIONS.join(', ')}.`,
      { field: 'by' },
    );
  if (names.includes('agent')) names.push('team');
  return SPEND_DIMENSIONS.filter((name) => names.includes(name));
}

/** A run counts on the day on which it began. */
@Controller('v1')
export class SpendController {
  constructor(private readonly bus: Bus) {}

  @Get('spend')
  @Access('viewer')
  async report(
    @Caller() caller: Principal,
    @Query({ schema: querySchema }) query: SpendQuery,
  ): Promise<SpendReport> {
    const [{ from, to }, by] = [periodOf(query), dimensionsIn(query.by)];
    const [totals, caps] = await Promise.all([
      visibleTotals(this.bus, caller, daysFrom(from, to)),
      this.caps(caller),
    ]);
    return { time_zone: 'UTC', from, to, total: sumOf(totals), rows: rowsOf(totals, by), caps };
  }

  @Get('spend.csv')
  @Access('viewer')
  async csv(
    @Caller() caller: Principal,
    @Query({ schema: querySchema }) query: SpendQuery,
    @Res() response: Response,
  ) {
    const { from, to, rows } = await this.report(caller, query);
    const { csvOf } = await import('./csv');
    const text = csvOf(rows, dimensionsIn(query.by));
    response.attachment(`spend-${from}-to-${to}.csv`).send(text);
  }

  @Get('usage')
  @Access('viewer')
  async usage(@Caller() caller: Principal, @Query({ schema: daysSchema }) query: z.infer<typeof daysSchema>) {
    const { from, to } = periodOf(query);
    const rows = rowsOf(await visibleTotals(this.bus, caller, daysFrom(from, to)), ['day', 'team']);
    return {
      usage: rows.map((row) => ({ ...row, team: row.team === MANAGER_TEAM ? null : row.team })),
      next_cursor: null,
    };
  }

  /** A cap counts everyone's calls, so it is shown only to those who see all of its team's spend. */
  private async caps(caller: Principal): Promise<CapUse[]> {
    const { bus } = this;
    const { all } = await readDefinitions(bus);
    const capped = all.filter(
      ({ name, budget, agents }) =>
        (budget.daily ?? budget.monthly ?? agents.some((each) => each.budget)) && reaches(caller, name),
    );
    const uses = capped.map(async (definition) => {
      const team = await identified(bus, definition);
      return (await seesWholeTeam(bus, caller, { team: team.name, team_uid: team.uid }))
        ? useOfCaps(
            bus,
            team,
            team.agents.filter(({ name, budget }) => budget && reaches(caller, team.name, name)),
          )
        : [];
    });
    return (await Promise.all(uses)).flat();
  }
}
