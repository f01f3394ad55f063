import { Controller, Get, Req, Res } from '@nestjs/common';
import type { Request, Response } from 'express';
import { Access } from '../access/access';
import { Humans } from '../access/humans';
import { EVENT_STREAM_HEADERS } from '../runs/events.controller';
import { Feed } from './feed';

const KEEP_ALIVE_MS = 15_000;
/** A client that falls this far behind is dropped. */
export const MAX_UNSENT_BYTES = 16 * 2 ** 20;

@Controller('v1/events')
export class FeedController {
  constructor(
    private readonly feed: Feed,
    private readonly humans: Humans,
  ) {}

  @Get()
  @Access('viewer', { ownWatch: true })
  async stream(@Req() request: Request, @Res() response: Response) {
    const closed = new Promise((resolve) => response.once('close', resolve));
    const send = (text: string) =>
      response.writableLength > MAX_UNSENT_BYTES ? response.destroy() : response.write(text);
    response.writeHead(200, EVENT_STREAM_HEADERS);
    const stop = await this.feed.watch({
      identify: () => this.humans.authenticate(request.headers.authorization),
      take: (event) => send(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`),
      drop: () => response.destroy(),
    });
    send('event: ready\ndata: {"type":"ready"}\n\n');
    const beating = setInterval(send, KEEP_ALIVE_MS, ': still here\n\n');
    await closed;
    clearInterval(beating);
    stop();
  }
}
