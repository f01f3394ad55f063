import { clip, oneLine, Problem, type Evidence, type Submission } from '@convoke/contracts';
import { explainRejection } from '../acceptance/rejection';
import { verdictOf } from '../acceptance/verdict';
import { agentIn, teamIn } from '../runs/runs';
import { acknowledge } from './acknowledging';
import { delegateNamed } from './assignees';
import type { Board } from './board';
import { completionOf, reviewOrderOf } from './briefs';
import { addAndDispatch, draftTask } from './creation';
import { setStatus } from './dispatch';
import { end, fail } from './ending';
import type { Task } from './tasks';

const MAX_REVIEW_CHARS = 6000;
const MAX_FILES_BELOW = 200;

function record(board: Board, task: Task, seen: Omit<Evidence, 'attempt'>): void {
  const evidence = { ...seen, attempt: task.attempts };
  task.evidence.push(evidence);
  board.change.emit('task.judged', { task: task.id, evidence });
}

/** A task completes on what the runtime saw and what its reviewer said, and in no other way. */
export async function judge(
  board: Board,
  task: Task,
  callId: string,
  { evidence, ...submitted }: Submission,
): Promise<void> {
  if (task.submitted?.call_id === callId) return;
  acknowledge(board, task);
  if (task.status !== 'in_progress')
    throw new Problem('conflict', `the task is ${task.status}, so it takes no result now.`);
  task.attempts++;
  task.submitted = { ...submitted, call_id: callId };
  task.held_call = callId;
  for (const seen of evidence) record(board, task, seen);

  const fault = evidence.find(({ passed }) => !passed);
  if (fault) return sendBack(board, task, fault.detail);
  if (task.reviewer) return openReview(board, task, task.reviewer);
  await complete(board, task);
  if (task.reviews) await takeVerdict(board, await board.task(task.reviews), task);
}

async function sendBack(board: Board, task: Task, evidence: string): Promise<void> {
  const { isFinal, text } = explainRejection({
    agent: agentIn(teamIn(board.snapshot, task.team), task.assigned_to as string),
    delegates: task.actor?.kind === 'lead',
    attempts: task.attempts,
    said: task.submitted?.result ?? '',
    evidence,
  });
  if (isFinal) return fail(board, task, text);
  if (task.actor) board.answer(task.actor, task.held_call, text, true);
  task.held_call = null;
  await setStatus(board, task, 'in_progress', `sent back: ${oneLine(evidence, 200)}`);
}

async function openReview(board: Board, task: Task, name: string): Promise<void> {
  const { team, agent } = delegateNamed(board, task.delegator, name);
  const review = await draftTask(board, {
    title: `Review: ${task.title}`,
    description: reviewOrderOf(board, task, team.name),
    team: team.name,
    assigned_to: agent.name,
    parent: task.id,
    delegator: task.delegator,
    chain: task.chain,
    reviews: task.id,
  });
  task.review_task = review.id;
  await setStatus(board, task, 'in_review');
  await addAndDispatch(board, review);
}

async function takeVerdict(board: Board, task: Task, review: Task): Promise<void> {
  if (task.review_task !== review.id || !task.submitted) return;
  task.review_task = null;
  const text = review.submitted?.result ?? '';
  const passed = verdictOf(text) === 'accept';
  const detail = `${review.assigned_to} reviewed it: ${clip(text, MAX_REVIEW_CHARS)}`;
  record(board, task, { kind: 'review', passed, detail, version: task.submitted.version });
  return passed ? complete(board, task) : sendBack(board, task, detail);
}

async function complete(board: Board, task: Task): Promise<void> {
  const { result = '', files = [] } = task.submitted ?? {};
  const actor = task.actor?.id;
  task.result_path = board.write(task, 'result.md', result);
  if (task.parent && !task.reviews) {
    const parent = await board.task(task.parent);
    parent.files_below = [...new Set([...parent.files_below, ...files, ...task.files_below])].slice(
      0,
      MAX_FILES_BELOW,
    );
  }
  await end(board, task, 'completed', null);
  board.report(task, await completionOf(board, task, actor), false);
}
