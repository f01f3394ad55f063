import { Bus } from '@convoke/bus';
import {
  approvalStatusSchema,
  answerSchema,
  noteSchema,
  rejectionSchema,
  type Approval,
  type Principal,
  type Verdict,
} from '@convoke/contracts';
import { maySeeApproval } from '@convoke/domain/access';
import { approvalIndexMember, approvals } from '@convoke/domain/approvals';
import { Secrets } from '@convoke/platform';
import { Body, Controller, Get, HttpCode, Post, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller, TheApproval } from '../access/access';
import { pageOfList, pageSchema } from '../http/paging';
import { pageOfApprovals } from '../lists/pages';

const filterSchema = pageSchema.extend({
  run: z
    .string()
    .regex(/^[\w-]*$/)
    .optional(),
  status: approvalStatusSchema.or(z.literal('')).optional(),
});

@Controller('v1/approvals')
export class ApprovalsController {
  constructor(
    private readonly bus: Bus,
    private readonly secrets: Secrets,
  ) {}

  /** One run's come oldest first, and otherwise the newest come first. */
  @Get()
  @Access('viewer')
  async list(
    @Caller() caller: Principal,
    @Query({ schema: filterSchema }) { run, status, ...page }: z.infer<typeof filterSchema>,
  ) {
    const wanted = async (approval: Approval | undefined) =>
      approval &&
      (!status || approval.status === status) &&
      (await maySeeApproval(this.bus, caller, approval))
        ? approval
        : undefined;
    const ofRun = run ? await Promise.all((await this.bus.read.all(approvals, run)).map(wanted)) : [];
    const { items, next_cursor } = run
      ? pageOfList(
          ofRun.flatMap((each) => each ?? []),
          approvalIndexMember,
          page,
        )
      : await pageOfApprovals(this.bus, caller, status || undefined, page);
    return { approvals: items, next_cursor };
  }

  @Get(':approval')
  @Access('viewer')
  show(@TheApproval() approval: Approval) {
    return approval;
  }

  @Post(':approval/approve')
  @Access('operator')
  @HttpCode(200)
  approve(
    @Caller() caller: Principal,
    @TheApproval() approval: Approval,
    @Body({ schema: noteSchema }) body: z.infer<typeof noteSchema>,
  ) {
    return this.decide(caller, approval, 'approve', body.note);
  }

  @Post(':approval/reject')
  @Access('operator')
  @HttpCode(200)
  reject(
    @Caller() caller: Principal,
    @TheApproval() approval: Approval,
    @Body({ schema: rejectionSchema }) body: z.infer<typeof rejectionSchema>,
  ) {
    return this.decide(caller, approval, 'reject', body.note, body.stop);
  }

  @Post(':approval/request-changes')
  @Access('operator')
  @HttpCode(200)
  requestChanges(
    @Caller() caller: Principal,
    @TheApproval() approval: Approval,
    @Body({ schema: noteSchema }) body: z.infer<typeof noteSchema>,
  ) {
    return this.decide(caller, approval, 'request_changes', body.note);
  }

  @Post(':approval/answer')
  @Access('operator')
  @HttpCode(200)
  answer(
    @Caller() caller: Principal,
    @TheApproval() approval: Approval,
    @Body({ schema: answerSchema }) body: z.infer<typeof answerSchema>,
  ) {
    return this.decide(caller, approval, 'answer', body.text);
  }

  private decide(
    human: Principal,
    { id, run_id }: Approval,
    verdict: Verdict,
    said?: string | null,
    stop = false,
  ): Promise<Approval> {
    return this.bus.ask(run_id, 'approval.decision_requested', {
      id,
      human,
      verdict,
      note: this.secrets.redact(said?.trim() ?? '') || null,
      stop,
    });
  }
}
