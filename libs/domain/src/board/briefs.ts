import { clip, clipMiddle, listOf } from '@convoke/contracts';
import type { Actor } from '../actors/actors';
import { Scope } from '../workspaces/scope';
import type { Board } from './board';
import { delegationCounts, describeSetbacks, taskFolder, type Task } from './tasks';

const MAX_RESULT_CHARS = 12_000;
/** Shared among a task's dependencies. Each is whole in its result.md. */
const DEPENDENCY_CHARS = 12_000;
const MAX_QUOTED_DEPENDENCIES = 40;
const MAX_LISTED_FILES = 50;

const paragraphs = (...each: (string | false | null)[]) => each.filter(Boolean).join('\n\n');

function termsOf(task: Task): string {
  return [
    task.deliverables.length > 0 && `These files must exist when you finish: ${task.deliverables.join(', ')}`,
    task.check && `This command must then exit 0: ${task.check}`,
    task.protected.length > 0 && `You may not change: ${task.protected.join(', ')}`,
    task.reviewer && `${task.reviewer} will review the work.`,
  ]
    .filter(Boolean)
    .join('\n');
}

export const specOf = (task: Task): string =>
  `${paragraphs(`# ${task.id}, from ${task.delegator.agent}`, task.description, termsOf(task))}\n`;

/** The files that a task changed, by the paths under which a reader finds them. */
function filesFor(board: Board, reader: Pick<Actor, 'kind' | 'team'>, task: Task): string | false {
  const scope = Scope.of(board.run, board.snapshot, { ...reader, worktree: task.worktree });
  const paths = [...new Set([...(task.submitted?.files ?? []), ...task.files_below])].flatMap(
    (path) => scope.fromRoot(path) ?? [],
  );
  return (
    paths.length > 0 &&
    `Files changed${task.worktree ? ` in the worktree of ${task.worktree}` : ''}: ${listOf(paths, MAX_LISTED_FILES)}`
  );
}

/** The first message that a task's assignee reads. */
export async function briefOf(board: Board, task: Task): Promise<string> {
  const quoted = task.dependencies.slice(0, MAX_QUOTED_DEPENDENCIES);
  const inHand: string[] = [];
  for (const id of quoted) {
    const done = await board.task(id);
    const result = clip(done.submitted?.result ?? '', Math.floor(DEPENDENCY_CHARS / quoted.length));
    const files = filesFor(board, { kind: 'worker', team: task.team }, done);
    inHand.push(
      [`Result of "${done.title}" by ${done.assigned_to} (${done.result_path}):`, result, files]
        .filter(Boolean)
        .join('\n'),
    );
  }
  const unquoted = task.dependencies.length - quoted.length;
  const place = task.reviews ? '' : ` Its folder is ${taskFolder(board.run.id, task.id)}/.`;
  return paragraphs(
    task.description,
    termsOf(task),
    ...inHand,
    unquoted > 0 && `${unquoted} more results are in tasks/<task id>/result.md.`,
    `(This is ${task.id}, from ${task.delegator.agent}.${place})`,
  );
}

/** All that a reviewer is told: the task and the result, and nothing of how the work went. */
export const reviewOrderOf = (board: Board, task: Task, reviewerTeam: string): string =>
  paragraphs(
    `Review the work of ${task.assigned_to} on "${task.title}".`,
    `The task was:\n${task.description}`,
    `${task.assigned_to} reports:\n${clip(task.submitted?.result ?? '', MAX_RESULT_CHARS)}`,
    filesFor(board, { kind: 'reviewer', team: reviewerTeam }, task) || 'No file was changed.',
    ...task.evidence
      .filter(({ attempt }) => attempt === task.attempts)
      .map(({ detail }) => clipMiddle(detail, 1000)),
  );

/** What a delegator is told of a completed task. Setbacks below it travel up whether or not the result names them. */
export async function completionOf(board: Board, task: Task, actor: string | undefined): Promise<string> {
  const result = task.submitted?.result ?? '';
  const delegated =
    actor !== undefined && (await board.change.peek(delegationCounts(board.run.id, actor))) !== undefined;
  const setbacks = delegated
    ? describeSetbacks(
        (await board.all()).filter(({ parent }) => parent === task.id),
        '\n',
      )
    : '';
  const passed = task.evidence.filter(({ attempt }) => attempt === task.attempts).map(({ kind }) => kind);
  return paragraphs(
    `${task.assigned_to} completed ${task.id}${passed.length > 0 ? ` (passed: ${passed.join(', ')})` : ''}:\n${clip(result, MAX_RESULT_CHARS)}`,
    result.length > MAX_RESULT_CHARS && `The whole result is in ${task.result_path}.`,
    filesFor(board, task.delegator, task),
    setbacks && `Not done:\n${setbacks}`,
  );
}
