import { Bus } from '@convoke/bus';
import {
  MAX_DIFF_LINES,
  Problem,
  reviewSchema,
  type ChangeView,
  type FileDiff,
  type Principal,
  type Review,
  type Run,
} from '@convoke/contracts';
import { snapshots, viewOfRun } from '@convoke/domain/runs';
import { Secrets } from '@convoke/platform';
import { Body, Controller, Get, Headers, Param, Post, Query, Res, UseInterceptors } from '@nestjs/common';
import type { Response } from 'express';
import pMap, { pMapSkip } from 'p-map';
import { z } from 'zod';
import { Access, Caller, TheRun } from '../access/access';
import { pageOfList, pageSchema } from '../http/paging';
import { DeletedFilesInterceptor } from '../runs/deleted-files.interceptor';
import { Reviews } from './reviews';
import { countLines, RunChanges, viewOfChange } from './run-changes';
import { shownHunks } from './shown-hunks';

/** A page of counted changes ends early after this long. */
const COUNTING_MS = 1000;
const COUNTED_AT_ONCE = 4;

const changesPageSchema = pageSchema.extend({
  limit: z.coerce.number().int().min(1).max(20_000).default(5000),
  lines: z.stringbool().default(false),
});
const contextSchema = z.object({ context: z.coerce.number().int().min(0).max(MAX_DIFF_LINES).default(3) });

@Controller('v1/runs/:run')
@UseInterceptors(DeletedFilesInterceptor)
export class ReviewController {
  constructor(
    private readonly bus: Bus,
    private readonly changes: RunChanges,
    private readonly reviews: Reviews,
    private readonly secrets: Secrets,
  ) {}

  @Get('changes')
  @Access('viewer')
  async list(
    @TheRun() run: Run,
    @Query({ schema: changesPageSchema }) { lines, ...page }: z.infer<typeof changesPageSchema>,
  ) {
    const all = await this.changes.of(run.id);
    const pageOf = (limit: number) => pageOfList(all, ({ path }) => path, { ...page, limit });
    const { items, next_cursor } = pageOf(page.limit);
    if (!lines) return { changes: items.map(viewOfChange), next_cursor };
    const until = performance.now() + COUNTING_MS;
    const changes: ChangeView[] = await pMap(
      items,
      async (change, index) =>
        index > 0 && performance.now() > until
          ? pMapSkip
          : { ...viewOfChange(change), lines: await this.changes.linesOf(change) },
      { concurrency: COUNTED_AT_ONCE },
    );
    return { changes, next_cursor: pageOf(changes.length).next_cursor };
  }

  @Get('changes/*path')
  @Access('viewer')
  async diff(
    @TheRun() run: Run,
    @Param('path') segments: string[],
    @Query({ schema: contextSchema }) { context }: z.infer<typeof contextSchema>,
  ): Promise<FileDiff> {
    const path = segments.join('/');
    const change = (await this.changes.of(run.id)).find((each) => each.path === path);
    if (!change) throw new Problem('not_found', `${run.id} has not changed "${path}".`);
    const [hunks, snapshot] = await Promise.all([
      this.changes.hunksOf(change, context),
      this.bus.read.get(snapshots(run.id)),
    ]);
    this.secrets.learn(snapshot ?? { teams: [] });
    return {
      ...viewOfChange(change),
      lines: hunks && countLines(hunks),
      ...shownHunks(hunks ?? [], (text) => this.secrets.redact(text)),
    };
  }

  @Post('review')
  @Access('operator')
  async review(
    @Caller() human: Principal,
    @TheRun() run: Run,
    @Body({ schema: reviewSchema }) review: Review,
    @Headers('idempotency-key') key: string | undefined,
    @Res({ passthrough: true }) response: Response,
  ) {
    const { run: id, started } = await this.reviews.send(human, run, review, key);
    response.status(started ? 201 : 200).location(`/v1/runs/${id}`);
    return viewOfRun(this.bus, id);
  }
}
