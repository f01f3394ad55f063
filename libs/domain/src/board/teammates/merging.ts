import {
  listOf,
  Problem,
  taskHasEnded,
  type BoardCommand,
  type EventData,
  type GitJob,
  type GitResult,
} from '@convoke/contracts';
import { actors, halts, type Actor } from '../../actors/actors';
import type { Board } from '../board';
import { end } from '../ending';
import { finishSpawn, giveTask, teammatesOf } from './roster';
import { saveTeammate, teammates, type Teammate } from './teammates';

const MAX_NAMED_PATHS = 50;

type Command<T> = BoardCommand & { type: T };

function refuseBusy(chosen: Teammate[]): void {
  const busy = chosen
    .filter(({ task, queue }) => task || queue.length > 0)
    .map(({ name, task }) => `${name} (${task})`);
  if (busy.length > 0)
    throw new Problem(
      'conflict',
      `these are still at work: ${busy.join(', ')}. Call wait_for_teammates or shutdown_teammate first.`,
    );
}

/** A runner does the work, and `finishGitJob` answers the call. */
function request(board: Board, lead: Actor, callId: string, job: GitJob): void {
  board.change.emit('git.requested', { actor: lead.id, call_id: callId, job });
}

export async function merge(
  board: Board,
  lead: Actor,
  callId: string,
  { teammate, strategy }: Command<'merge'>,
): Promise<void> {
  const chosen = await teammatesOf(board, lead, teammate);
  refuseBusy(chosen);
  request(board, lead, callId, { type: 'merge', worktrees: chosen.map(({ name }) => name), strategy });
}

export async function abortMerge(
  board: Board,
  lead: Actor,
  callId: string,
  { teammate: name }: Command<'abort merge'>,
): Promise<void> {
  const chosen = await teammatesOf(board, lead, name);
  for (const { resolving } of chosen) {
    const task = resolving ? await board.task(resolving) : undefined;
    if (task && !taskHasEnded(task.status)) await end(board, task, 'cancelled', 'the merge was aborted');
  }
  request(board, lead, callId, { type: 'abort', worktrees: chosen.map((each) => each.name) });
}

export async function cleanUp(
  board: Board,
  lead: Actor,
  callId: string,
  { force }: Command<'clean up'>,
): Promise<void> {
  const all = await teammatesOf(board, lead);
  refuseBusy(all);
  request(board, lead, callId, { type: 'remove', worktrees: all.map(({ name }) => name), force });
}

export async function finishGitJob(
  board: Board,
  { actor, call_id, job, result }: EventData<'git.finished'>,
): Promise<void> {
  const { change, run } = board;
  const lead = await change.peek(actors(run.id, actor));
  if (!lead || (await change.get(halts(run.id, actor)))) return;
  try {
    board.answer(lead, call_id, await follow(board, job, result), result.failed);
  } catch (error) {
    if (!(error instanceof Problem) || error.kind === 'unavailable') throw error;
    board.answer(lead, call_id, `${result.output}\nBut ${error.message}`, true);
  }
}

/** What a job's result means for the board. Returns the call's result. */
async function follow(board: Board, job: GitJob, result: GitResult): Promise<string> {
  const load = (name: string) => board.change.require(teammates(board.run.id, name));
  if (job.type === 'fork') return finishSpawn(board, job.worktree, result);
  if (job.type === 'remove' && !result.failed)
    for (const name of job.worktrees) saveTeammate(board, { ...(await load(name)), status: 'removed' });
  if (!result.conflict) return result.output;

  const { worktree, paths, other } = result.conflict;
  saveTeammate(board, { ...(await load(worktree)), status: 'active' });
  const order = `The run's branch is merged into your worktree, and these files conflict: ${listOf(paths, MAX_NAMED_PATHS)}. Edit each so that it keeps what both sides meant, and remove the conflict markers. A file with no markers is binary, or one side has deleted or moved it: decide which side is right, and make it so. \`git show ${other.slice(0, 12)}:PATH\` gives the run's version. Call ask_human if you cannot tell.`;
  const resolving = await giveTask(board, await load(worktree), 'Resolve the merge conflict', order);
  saveTeammate(board, { ...(await load(worktree)), resolving });
  return `${result.output}\n${worktree} resolves it in ${resolving}. Call wait_for_teammates and then merge again, or call abort_merge.`;
}
