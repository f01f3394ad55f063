import { Controller, Get, HttpCode, Post, Req, Res } from '@nestjs/common';
import { Log } from '@convoke/platform';
import type { Response } from 'express';
import { Access, type GrantedRequest } from '../../api/access/access';
import { Programs } from '../programs';

/** MCP over streamable HTTP. It keeps no session, so any gateway can take any request. */
@Controller('v1/mcp')
export class McpController {
  constructor(
    private readonly programs: Programs,
    private readonly log: Log,
  ) {}

  @Post()
  @Access('viewer', { ownWatch: true })
  @HttpCode(200)
  async serve(@Req() request: GrantedRequest, @Res() response: Response) {
    const program = this.programs.behind(request, response);
    const { serveMcp } = await import('./server');
    await serveMcp(program, this.log, request, response);
  }

  /** A client asks here for a stream of the server's own, and takes 405 to mean that there is none. */
  @Get()
  @Access('viewer')
  @HttpCode(405)
  refuse(@Res({ passthrough: true }) response: Response) {
    response.set('Allow', 'POST');
  }
}
