import { once } from 'node:events';
import { ATTACHMENT_BEAT_MS, Bus } from '@convoke/bus';
import { hasEnded, Problem, standingWithoutRedis, type Run, type RunStanding } from '@convoke/contracts';
import { runs, standingOf } from '@convoke/domain/runs';
import { Controller, Get, Query, Req, Res } from '@nestjs/common';
import type { Request, Response } from 'express';
import { z } from 'zod';
import { Access, TheRun } from '../access/access';
import { AccessWatch } from '../access/access-watch';

const PAGE = 500;
const KEEP_ALIVE_MS = 15_000;
/** After a run ends, its board and approvals close. A stream waits this long for those last events. */
const SETTLING_MS = 2000;
/** An attached client is told that Redis is away once this many of its beats are unanswered. */
const MISSED_BEATS = 2;
const EVENT_ID = /^\d{1,15}(-\d{1,15})?$/;

export const EVENT_STREAM_HEADERS = {
  'Content-Type': 'text/event-stream',
  'Cache-Control': 'no-store',
  'X-Accel-Buffering': 'no',
};
export const attachSchema = z.object({ attach: z.stringbool().default(false) });

const logPageSchema = z.object({ cursor: z.string().regex(EVENT_ID).default('0') });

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
    @Query({ schema: logPageSchema }) { cursor }: z.infer<typeof logPageSchema>,
  ) {
    const entries = await this.bus.log(run.id, cursor, PAGE);
    return { events: entries.map(({ event }) => event), next_cursor: entries[PAGE - 1]?.cursor ?? null };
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
    const closed = new AbortController();
    let shown = '';
    const unlessShown = (standing: RunStanding) =>
      JSON.stringify(standing) === shown
        ? ''
        : `event: standing\ndata: ${(shown = JSON.stringify(standing))}\n\n`;
    let openBeats = 0;
    const renew = () => {
      if (openBeats >= MISSED_BEATS)
        return void response.write(unlessShown(standingWithoutRedis('It does not answer.')));
      openBeats++;
      void bus.presence
        .attach(run.id)
        .catch(() => {})
        .finally(() => openBeats--);
    };
    const timers = [
      setInterval(() => response.write(': still here\n\n'), KEEP_ALIVE_MS),
      ...(attach ? [setInterval(renew, ATTACHMENT_BEAT_MS)] : []),
    ];
    response.on('close', () => closed.abort());
    response.writeHead(200, EVENT_STREAM_HEADERS).flushHeaders();
    const send = async (text: string) =>
      response.write(text) || once(response, 'drain', { signal: closed.signal });
    if (attach) renew();

    try {
      for await (const _ of bus.changes(run.id, closed.signal)) {
        await this.access.checked();
        if (response.destroyed) break;
        const current = (await bus.read.get(runs(run.id))) ?? run;
        const standing = await standingOf(bus, current);
        for (let more = true; more;) {
          const entries = await bus.log(run.id, cursor, PAGE);
          cursor = entries.at(-1)?.cursor ?? cursor;
          if (entries.length > 0)
            await send(
              entries
                .map(
                  ({ cursor: id, event }) =>
                    `id: ${id}\nevent: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`,
                )
                .join(''),
            );
          more = entries.length === PAGE;
        }
        const news = attach && unlessShown(standing);
        if (news) await send(news);
        if (
          hasEnded(current.status) &&
          (standing.quiet || Date.now() > Date.parse(current.ended_at ?? '') + SETTLING_MS)
        )
          break;
      }
    } finally {
      timers.forEach(clearInterval);
    }
    response.end();
  }
}
