import { once } from 'node:events';
import { Controller, Get, Query, Req, Res } from '@nestjs/common';
import type { Request, Response } from 'express';
import { z } from 'zod';
import { Access } from '../access/access';
import { Humans } from '../access/humans';
import { EventStream } from '../http/event-stream';
import { Feed } from './feed';

const optionsSchema = z.object({ changes: z.stringbool().default(false) });

@Controller('v1/events')
export class FeedController {
  constructor(
    private readonly feed: Feed,
    private readonly humans: Humans,
  ) {}

  @Get()
  @Access('viewer', { ownWatch: true })
  async stream(
    @Req() request: Request,
    @Res() response: Response,
    @Query({ schema: optionsSchema }) { changes }: z.infer<typeof optionsSchema>,
  ) {
    const stream = new EventStream(response);
    const stop = await this.feed.watch({
      identify: () => this.humans.authenticate(request.headers.authorization),
      take: (event) => stream.push({ event: event.type, data: event }),
      takeOutput: (output) => stream.push({ event: output.type, data: output }),
      changed: () => void (changes && stream.push({ event: 'changed', data: { type: 'changed' } })),
      drop: () => response.destroy(),
    });
    stream.push({ event: 'ready', data: { type: 'ready' } });
    if (!stream.closed.aborted) await once(stream.closed, 'abort');
    stop();
  }
}
