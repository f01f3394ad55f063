import { once } from 'node:events';
import { Controller, Get, Req, Res } from '@nestjs/common';
import type { Request, Response } from 'express';
import { Access } from '../access/access';
import { Humans } from '../access/humans';
import { EventStream } from '../http/event-stream';
import { Feed } from './feed';

@Controller('v1/events')
export class FeedController {
  constructor(
    private readonly feed: Feed,
    private readonly humans: Humans,
  ) {}

  @Get()
  @Access('viewer', { ownWatch: true })
  async stream(@Req() request: Request, @Res() response: Response) {
    const stream = new EventStream(response);
    const stop = await this.feed.watch({
      identify: () => this.humans.authenticate(request.headers.authorization),
      take: (event) => stream.push({ event: event.type, data: event }),
      drop: () => response.destroy(),
    });
    stream.push({ event: 'ready', data: { type: 'ready' } });
    if (!stream.closed.aborted) await once(stream.closed, 'abort');
    stop();
  }
}
