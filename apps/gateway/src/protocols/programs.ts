import { Bus } from '@convoke/bus';
import { Secrets } from '@convoke/platform';
import { Workspaces } from '@convoke/domain/workspaces';
import { Injectable } from '@nestjs/common';
import type { Response } from 'express';
import type { GrantedRequest } from '../api/access/access';
import { Humans } from '../api/access/humans';
import { Intake } from '../api/runs/intake/intake';
import { Program } from './program';

@Injectable()
export class Programs {
  constructor(
    readonly bus: Bus,
    readonly humans: Humans,
    readonly intake: Intake,
    readonly secrets: Secrets,
    readonly workspaces: Workspaces,
  ) {}

  /** The program that sent a request which the guard has let in. */
  behind(request: GrantedRequest, response: Response): Program {
    const gone = new AbortController();
    if (response.closed) gone.abort();
    response.on('close', () => gone.abort());
    return new Program(this, request.granted.human, request, gone.signal);
  }
}
