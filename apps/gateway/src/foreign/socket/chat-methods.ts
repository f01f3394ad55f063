import { Bus } from '@convoke/bus';
import {
  hasEnded,
  Problem,
  runRequestSchema,
  type Principal,
  type Run,
  type RunView,
  type Verdict,
} from '@convoke/contracts';
import { approvals, runOfApproval } from '@convoke/domain/approvals';
import { bindingOf } from '@convoke/domain/definitions';
import { runs, snapshots, viewOfRun } from '@convoke/domain/runs';
import { z } from 'zod';
import { refuseApproval, refuseRun } from '../../api/access/access';
import { RUN_ID } from '../../api/access/access.guard';
import { pageOfApprovals, pageOfRuns } from '../../api/lists/pages';
import { Intake } from '../../api/runs/intake/intake';
import { Teams } from '../../api/teams/teams';
import { idSchema, method, type Method } from './method';
import { wireApproval } from './wire-events';

const sendSchema = z.object({
  message: runRequestSchema.shape.task,
  agentId: idSchema.optional(),
  sessionKey: idSchema.optional(),
  stream: z.boolean().default(false),
  media: z.array(z.unknown()).max(0, 'is not taken here; attach files to POST /v1/runs').optional(),
});
const approvalParams = z.object({
  id: idSchema,
  always: z.literal(false, 'is not kept: each call is approved by itself').optional(),
});

export async function liveRunIn(bus: Bus, human: Principal, conversation: string): Promise<Run | undefined> {
  const filter = { conversation: { name: conversation, live: true } };
  const { items } = await pageOfRuns(bus, human, filter, { limit: 1 }, (run) =>
    hasEnded(run.status) ? undefined : run,
  );
  return items[0];
}

export function chatMethods(bus: Bus, teams: Teams, intake: Intake): Record<string, Method> {
  const decide = (verdict: Verdict) =>
    method('operator', approvalParams, async ({ id }, { human }) => {
      const run = runOfApproval(id);
      const approval = run && (await bus.read.get(approvals(run, id)));
      if (!approval) throw new Problem('not_found', `There is no approval "${id}".`);
      await refuseApproval(bus, human, approval);
      await bus.ask(approval.run_id, 'approval.decision_requested', {
        id,
        human,
        verdict,
        note: null,
        stop: false,
      });
      return { ok: true };
    });

  return {
    'chat.send': method('operator', sendSchema, async ({ message, agentId, sessionKey, stream }, call) => {
      const { human, signal } = call;
      const address =
        agentId && agentId !== 'default'
          ? bindingOf({ agent: agentId }, (await teams.definitions()).all)
          : {};
      const request = { ...address, task: message, conversation: sessionKey ?? 'socket' };
      const { run } = await intake.accept(await intake.prepare({ human, request }), null);
      // Words that need approval first are not sent as they are written.
      const { teams: involved = [] } = (await bus.read.get(snapshots(run))) ?? {};
      const withheld = involved.some(({ policies }) => policies.require_approval_for_messages);
      const endStream = stream && !withheld ? call.stream(run) : undefined;
      for await (const _ of bus.changes(run, signal))
        if (hasEnded((await bus.read.get(runs(run)))?.status ?? 'cancelled')) break;
      const { status, answer, reason, usage } = (await viewOfRun(bus, run)) as RunView;
      endStream?.(answer);
      if (answer === null) throw new Problem('conflict', `${run} is ${status}: ${reason}`);
      const { input_tokens: prompt_tokens, output_tokens: completion_tokens } = usage;
      return {
        runId: run,
        content: answer,
        usage: {
          ...usage,
          prompt_tokens,
          completion_tokens,
          total_tokens: prompt_tokens + completion_tokens,
        },
        media: [],
      };
    }),
    'chat.abort': method(
      'operator',
      z.object({ sessionKey: idSchema.default('socket'), runId: z.string().regex(RUN_ID).optional() }),
      async ({ sessionKey, runId }, { human }) => {
        const run = await (runId ? bus.read.get(runs(runId)) : liveRunIn(bus, human, sessionKey));
        if (run) await refuseRun(bus, human, run);
        const runIds = run && !hasEnded(run.status) ? [run.id] : [];
        for (const id of runIds)
          await bus.ask(id, 'run.control_requested', { by: human.name, control: { action: 'cancel' } });
        return { ok: true, aborted: runIds.length > 0, runIds };
      },
    ),
    'exec.approval.list': method('viewer', z.object({}), async (_, { human }) => {
      const { items } = await pageOfApprovals(bus, human, 'pending', { limit: 200 });
      return { pending: items.map(wireApproval) };
    }),
    'exec.approval.approve': decide('approve'),
    'exec.approval.deny': decide('reject'),
  };
}
