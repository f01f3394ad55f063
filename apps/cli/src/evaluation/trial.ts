import {
  hasEnded,
  isAcpStep,
  isPaidReply,
  isTrouble,
  Problem,
  type RunEvent,
  type RunView,
} from '@convoke/contracts';
import type { Api } from '../client/api';
import { uploadLocalSkills } from '../client/skills';
import { timelineOf } from '../replay/timeline';
import { contentsOfRun, formOf } from '../runs/contents';
import { cancelUnlessEnded, unlessConflict } from '../runs/follow';
import { maxWait, Patience } from '../runs/patience';
import { teamFor } from './arms';
import { grade } from './grading';
import type { Figures, Trial } from './results';

const NOBODY_THERE = 'Nobody can answer. Decide for yourself, and go on.';

/** Follows a run until it ends. One that waits for a budget or an approval is cancelled: no human is there. */
async function attend(api: Api, id: string, interrupted: AbortSignal) {
  const events: RunEvent[] = [];
  let stuck: Pick<RunView, 'status' | 'reason'> | undefined;
  const givenUp = new AbortController();
  const patience = new Patience(maxWait(), () => givenUp.abort());
  for await (const update of api.attach(id, AbortSignal.any([interrupted, givenUp.signal]))) {
    patience.take(update);
    if (update.type !== 'standing') {
      events.push(update);
      if (update.type === 'approval.opened' && update.data.approval.kind === 'question')
        await api
          .call('POST /v1/approvals/:approval/answer', {
            approval: update.data.approval.id,
            body: { text: NOBODY_THERE },
          })
          .catch(unlessConflict);
      continue;
    }
    const { quiet, status, waiting_on: waits } = update.data;
    // Only a person could mend these.
    if (waits.some(({ kind }) => kind === 'key' || kind === 'credit')) givenUp.abort();
    if (stuck || !quiet || status === 'running' || hasEnded(status)) continue;
    if (status === 'waiting_approval' && waits.some(({ kind }) => kind === 'question')) continue;
    stuck = { status, reason: waits.map(({ description }) => description).join('; ') };
    await cancelUnlessEnded(api, id);
  }
  patience.reset();
  if (givenUp.signal.aborted) {
    const { waiting_on: waits } = await api.call('GET /v1/runs/:run', { run: id });
    await cancelUnlessEnded(api, id);
    throw new Problem(
      'unavailable',
      `${id} got no reply from its model. ${waits.find(isTrouble)?.description ?? ''}`,
    );
  }
  return { events, stuck };
}

/** Plays one trial and grades it. One that is interrupted leaves nothing to record. */
export async function play(
  api: Api,
  { task, arm }: Trial,
  model: string | undefined,
  interrupted: AbortSignal,
): Promise<{ figures: Figures; transcript: string } | undefined> {
  const definition = structuredClone(teamFor(task, arm));
  await uploadLocalSkills(api, definition);
  const { id } = await api.call('POST /v1/runs', {
    attach: true,
    body: formOf(
      {
        definition,
        evaluation: { unchecked: arm.endsWith('unchecked') },
        model,
        task: task.task,
        budget: task.budget,
      },
      task.files,
    ),
  });
  const { events, stuck } = await attend(api, id, interrupted);
  if (interrupted.aborted) return void (await cancelUnlessEnded(api, id));

  const run = await api.call('GET /v1/runs/:run', { run: id });
  const { status, reason } = stuck ?? run;
  const replies = events.filter((event) => isPaidReply(event) && event.type !== 'compaction.replied').length;
  // Counting an outage or a wrong key as a wrong answer would spoil the figures for good.
  const failures = events.flatMap((event) =>
    (event.type === 'model.failed' || event.type === 'proxy.failed') && !isAcpStep(event)
      ? [event.data.reason]
      : [],
  );
  if (replies === 0 || (status === 'failed' && failures.some((failure) => reason?.endsWith(failure))))
    throw new Problem('unavailable', `${task.name} (${arm}) got no reply from its model: ${reason}`);

  const { passed, output } = await grade(api, task, {
    files: await contentsOfRun(api, id),
    answer: run.answer ?? '',
  });
  const checks = events.flatMap(({ type, data }) =>
    type === 'tool.finished' && data.tool === 'check' ? [data.outcome] : [],
  );
  return {
    figures: {
      run_id: id,
      passed,
      status,
      reason,
      scripted: run.scripted,
      ...run.usage,
      ms: Date.parse(run.ended_at as string) - Date.parse(run.created_at),
      model_calls: replies,
      checks_run: checks.length,
      checks_failed: checks.filter((outcome) => outcome !== 'ok').length,
    },
    transcript: `${timelineOf(events, { full: true })}\n\nGraded by: ${task.check}\n${passed ? 'Passed' : 'Failed'}. ${output}\n`,
  };
}
