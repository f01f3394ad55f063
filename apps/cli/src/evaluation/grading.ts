import { Problem, teamSchema } from '@convoke/contracts';
import type { Api } from '../client/api';
import { formOf, type Contents } from '../runs/contents';
import { followOrGiveUp } from '../runs/patience';
import { allOf } from './arms';
import type { EvalTask } from './suite';

const ANSWER_FILE = '.evaluation/answer.txt';
const NO_SANDBOX = 'The command was not run, because there is no sandbox';

export interface Grade {
  passed: boolean;
  output: string;
}

/**
 * Runs a command on an outcome, as the check of a run in which no model takes part.
 * So it gets the team's own sandbox and setup, on whichever machine runs commands.
 */
export async function grade(
  api: Api,
  task: EvalTask,
  { files, answer }: { files: Contents; answer: string },
  command = task.check,
): Promise<Grade> {
  const check = `export ANSWER="$PWD/${ANSWER_FILE}"\n${command}`;
  const definition = teamSchema.parse({
    name: 'grading',
    models: { default_model: 'mock/grader' },
    agents: [{ name: 'grader', check, max_attempts: 1 }],
    sandbox: task.team.sandbox,
    setup: task.team.setup,
  });
  const contents: Contents = new Map([
    ...files,
    ...task.overlay,
    [ANSWER_FILE, { bytes: Buffer.from(answer) }],
  ]);
  // An agent may have left a file where the overlay has a folder, or the other way round.
  for (const laid of [...task.overlay.keys(), ANSWER_FILE])
    for (const path of files.keys())
      if (laid.startsWith(`${path}/`) || path.startsWith(`${laid}/`)) contents.delete(path);

  const { id } = await api.call('POST /v1/runs', {
    attach: true,
    body: formOf({ definition, task: `Grade ${task.name}` }, contents),
  });
  let cause = 'its run was stopped';
  let found: Grade | undefined;
  for await (const { type, data } of followOrGiveUp(api, id)) {
    if (type === 'run.paused') break;
    if (type === 'run.ended') cause = found?.output ?? data.reason ?? cause;
    if (type === 'tool.finished' && data.tool === 'check')
      found = {
        passed: data.outcome === 'ok',
        output: data.output.slice(`The check \`${check}\` passed.\n`.length),
      };
  }
  // A setup that the agents' files have broken is their failure. A missing sandbox is not.
  if (found && !found.output.startsWith(NO_SANDBOX)) return found;
  throw new Problem('unavailable', `The check of "${task.name}" could not be run: ${cause}`);
}

/** Why a task cannot tell right from wrong, if it cannot. */
export async function flawsOf(api: Api, task: EvalTask): Promise<string[]> {
  const flaws: string[] = [];
  if ((await grade(api, task, { files: task.files, answer: '' })).passed)
    flaws.push('its check passes on the untouched input');
  if (!task.solution) return [...flaws, 'it has no solution or answer to try its check on'];

  const solved = { files: new Map([...task.files, ...task.solution.files]), answer: task.solution.answer };
  const accept = allOf(typeof task.accept === 'object' ? Object.values(task.accept) : [task.accept]);
  const onSolution = await grade(api, task, solved);
  if (!onSolution.passed) flaws.push(`its check fails on its solution: ${onSolution.output}`);
  const accepted = accept && accept !== task.check && (await grade(api, task, solved, accept));
  if (accepted && !accepted.passed) flaws.push(`accept refuses its solution: ${accepted.output}`);
  return flaws;
}
