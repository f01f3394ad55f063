import { Bus } from '@convoke/bus';
import {
  packedRepositorySchema,
  Problem,
  runRequestSchema,
  runStatusSchema,
  searchSchema,
  type Principal,
  type Run,
} from '@convoke/contracts';
import { viewOfRun } from '@convoke/domain/runs';
import { Workspaces } from '@convoke/domain/workspaces';
import { readAtMost } from '@convoke/workspace';
import { Controller, Get, Post, Query, Req, Res } from '@nestjs/common';
import type { Request, Response } from 'express';
import { z } from 'zod';
import { Access, Caller, TheRun } from '../access/access';
import { isMultipart, MAX_JSON_BYTES, validated } from '../http/bodies';
import { partsOf, type Part } from '../http/multipart';
import { pageSchema } from '../http/paging';
import { pageOfRuns } from '../lists/pages';
import { Attachments } from './attachments';
import { attachSchema } from './events.controller';
import { Intake } from './intake/intake';
import { RunWaiter, waitSchema } from './run-waiter';

const startSchema = attachSchema.extend(waitSchema.shape);
const filterSchema = pageSchema.extend({
  ...searchSchema.shape,
  status: runStatusSchema.optional(),
});

async function requestIn(part: Part | undefined): Promise<unknown> {
  const bytes = part?.name === 'request' && (await readAtMost(part.content, MAX_JSON_BYTES, 'The request'));
  try {
    if (bytes) return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    // Refused below.
  }
  throw new Problem(
    'invalid',
    'The first part must be named "request" and hold the request as JSON. The files follow it.',
  );
}

@Controller('v1/runs')
export class RunsController {
  constructor(
    private readonly bus: Bus,
    private readonly intake: Intake,
    private readonly workspaces: Workspaces,
    private readonly waiter: RunWaiter,
  ) {}

  @Post()
  @Access('operator')
  async create(
    @Caller() human: Principal,
    @Req() http: Request,
    @Res({ passthrough: true }) response: Response,
    @Query({ schema: startSchema }) { attach, wait }: z.infer<typeof startSchema>,
  ) {
    const parts = isMultipart(http) ? partsOf(http) : undefined;
    try {
      const request = validated(
        runRequestSchema,
        parts ? await requestIn((await parts.next()).value as Part | undefined) : http.body,
      );
      const prepared = await this.intake.prepare({
        human,
        request,
        attach,
        idempotencyKey: http.get('idempotency-key'),
        traceparent: http.get('traceparent'),
      });
      const attachments = new Attachments(this.workspaces.blobs, prepared.prefix);
      await attachments.addListed(request.attachments ?? []);
      const repository = request.repository && 'part' in request.repository ? request.repository : undefined;
      for await (const { name, filename, content } of parts ?? []) {
        if (name === repository?.part)
          prepared.snapshot.repository = {
            ...packedRepositorySchema.parse(repository),
            pack: await attachments.addPack(content),
          };
        else await attachments.addPart(name, filename ?? name, content);
      }
      if (repository && !(prepared.snapshot.repository && 'pack' in prepared.snapshot.repository))
        throw new Problem(
          'invalid',
          `The repository names the part "${repository.part}", which the request lacks.`,
        );

      const { run, started } = await this.intake.accept(prepared, await attachments.finish());
      response.status(started ? 201 : 200).location(`/v1/runs/${run}`);
      await this.waiter.wait(run, wait, response, started && !prepared.idempotencyKey);
      return await viewOfRun(this.bus, run);
    } finally {
      await parts?.return(undefined);
    }
  }

  @Get()
  @Access('viewer')
  async list(
    @Caller() human: Principal,
    @Query({ schema: filterSchema }) { status, limit, cursor, ...wanted }: z.infer<typeof filterSchema>,
  ) {
    const [filter, page] = [
      { ...wanted, statuses: status && [status] },
      { limit, cursor },
    ];
    const { items, next_cursor } = await pageOfRuns(this.bus, human, filter, page, async ({ id }) => {
      const view = await viewOfRun(this.bus, id);
      return !status || view?.status === status ? view : undefined;
    });
    return { runs: items, next_cursor };
  }

  @Get(':run')
  @Access('viewer')
  async show(
    @TheRun() run: Run,
    @Query({ schema: waitSchema }) { wait }: z.infer<typeof waitSchema>,
    @Res({ passthrough: true }) response: Response,
  ) {
    await this.waiter.wait(run.id, wait, response);
    return viewOfRun(this.bus, run.id);
  }
}
