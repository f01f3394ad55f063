import { ATTACHMENT_BEAT_MS, Bus } from '@convoke/bus';
import { hasEnded, Problem, standingWithoutRedis, type Run, type RunStanding } from '@convoke/contracts';
import { runs, standingOf } from '@convoke/domain/runs';
import { Controller, Get, Query, Req, Res } from '@nestjs/common';
import type { Request, Response } from 'express';
import { z } from 'zod';
import { Access, TheRun } from '../access/access';
import { AccessWatch } from '../access/access-watch';
import { EventStream } from '../http/event-stream';

const PAGE = 500;
const MAX_PAGE = 2000;
/** After a run ends, its board and approvals close. A stream waits this long for those last events. */
const SETTLING_MS = 2000;
/** An attached client is told that Redis is away once this many of its beats are unanswered. */
const MISSED_BEATS = 2;
const EVENT_ID = /^\d{1,15}(-\d{1,15})?$/;

export const attachSchema = z.object({ attach: z.stringbool().default(false) });

const logPageSchema = z.object({
  cursor: z.string().regex(EVENT_ID).default('0'),
  limit: z.coerce.number().int().min(1).max(MAX_PAGE).default(PAGE),
});

@Controller('v1/runs/:run')
export class EventsController {
  constructor(
    private readonly bus: Bus,
    private readonly access: AccessWatch,
  ) {}

  @Get('log')
  @Access('viewer')
  async list(
    @TheRun() run: Run,
    @Query({ schema: logPageSchema }) { cursor, limit }: z.infer<typeof logPageSchema>,
  ) {
    const entries = await this.bus.log(run.id, cursor, limit);
    return { events: entries.map(({ event }) => event), next_cursor: entries[limit - 1]?.cursor ?? null };
  }

  /** The run's log as server-sent events, until the run ends. An attached client also gets the run's standing. */
  @Get('events')
  @Access('viewer')
  async stream(
    @TheRun() run: Run,
    @Req() request: Request,
    @Res() response: Response,
    @Query({ schema: attachSchema }) { attach }: z.infer<typeof attachSchema>,
  ) {
    const { bus } = this;
    let cursor = request.get('last-event-id') || '0';
    if (!EVENT_ID.test(cursor))
      throw new Problem('invalid', 'Last-Event-ID must be the id of an event of this stream.');
    const stream = new EventStream(response);
    let shown = '';
    const show = (standing: RunStanding) => {
      if (JSON.stringify(standing) !== shown) stream.push({ event: 'standing', data: standing });
      shown = JSON.stringify(standing);
    };
    let openBeats = 0;
    const renew = () => {
      if (openBeats >= MISSED_BEATS) return show(standingWithoutRedis('It does not answer.'));
      openBeats++;
      void bus.presence
        .attach(run.id)
        .catch(() => {})
        .finally(() => openBeats--);
    };
    const renewing = attach ? setInterval(renew, ATTACHMENT_BEAT_MS) : undefined;
    if (attach) renew();

    try {
      for await (const _ of bus.changes(run.id, stream.closed)) {
        await this.access.checked();
        if (response.destroyed) break;
        const current = (await bus.read.get(runs(run.id))) ?? run;
        const standing = await standingOf(bus, current);
        for (let more = true; more && !stream.closed.aborted;) {
          const entries = await bus.log(run.id, cursor, PAGE);
          cursor = entries.at(-1)?.cursor ?? cursor;
          await stream.send(
            ...entries.map(({ cursor: id, event }) => ({ id, event: event.type, data: event })),
          );
          more = entries.length === PAGE;
        }
        if (attach) show(standing);
        if (
          hasEnded(current.status) &&
          (standing.quiet || Date.now() > Date.parse(current.ended_at ?? '') + SETTLING_MS)
        )
          break;
      }
    } finally {
      clearInterval(renewing);
    }
    stream.end();
  }
}
