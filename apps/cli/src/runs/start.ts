import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import {
  channelsOf,
  MAX_TASK_CHARS,
  messageOf,
  Problem,
  type RunRequest,
  type RunView,
} from '@convoke/contracts';
import { Option, type Command } from 'commander';
import { Api } from '../client/api';
import { uploadLocalSkills } from '../client/skills';
import { Home } from '../home';
import { budgetOf, TERMINAL, withBudgetOptions, type BudgetOptions } from './addressing';
import { locate, saveCheckpoint } from './checkpoints';
import { refuseFileAsOut, type Destination } from './download';
import { follow, interruption } from './follow';
import { reportOutcome } from './outcome';
import { readRepository } from './repository';
import { gather, multipartOf } from './upload';
import { count, EXIT, say } from '../terminal/output';

export type ResultOptions = Partial<Destination> & BudgetOptions & { json?: boolean; deliver?: boolean };
export type TaskOptions = ResultOptions &
  Partial<Record<'task' | 'taskFile' | 'files' | 'repo' | 'conversation', string>> & {
    requirePlanApproval?: boolean;
  };

export const withResultOptions = (command: Command) =>
  withBudgetOptions(
    command
      .option('--out <folder>', 'receives the final workspace')
      .option('--force', 'overwrite files in --out that differ')
      .option('--deliver', "send the answer to the chats in the allow_from of the team's channels")
      .option('--json', 'print the run as JSON'),
  );

export const withTaskOptions = (command: Command) =>
  withResultOptions(
    command
      .addOption(new Option('--task <text>', 'what to do').conflicts('taskFile'))
      .option('--task-file <file>', 'read the task from a file, or from standard input with -')
      .option('--files <folder>', 'becomes the workspace')
      .option('--repo <folder>', 'work on this git repository, and add the result to it as a new branch')
      .option('--conversation <name>', 'go on from earlier runs of this name, with their history and files')
      .option('--require-plan-approval', 'confirm the plan before anything is delegated or written'),
  );

export async function taskOf({ task, taskFile }: TaskOptions): Promise<string> {
  let text = task;
  try {
    if (taskFile)
      text = new TextDecoder('utf-8', { fatal: true }).decode(
        await (taskFile === '-' ? buffer(process.stdin) : readFile(taskFile)),
      );
  } catch (error) {
    throw new Problem(
      'invalid',
      `Cannot read the task from ${taskFile}: ${messageOf(error)}. It must be a UTF-8 text file.`,
    );
  }
  if (!text?.trim())
    throw new Problem(
      'invalid',
      `${text === undefined ? 'There is no task' : 'The task is empty'}. Give one with --task "..." or --task-file FILE.`,
    );
  if (text.length > MAX_TASK_CHARS)
    throw new Problem(
      'invalid',
      `The task is over ${count(MAX_TASK_CHARS, 'character')}. Send long input with --files.`,
    );
  return text.replace(/\r\n?/g, '\n').trim();
}

/** Starts a run, and follows it until it ends or waits. */
export async function runTask(
  task: string,
  address: Partial<RunRequest>,
  options: TaskOptions,
): Promise<void> {
  const { files, out, conversation } = options;
  const home = new Home();
  if (out) refuseFileAsOut(out);
  const request: RunRequest = {
    task,
    budget: budgetOf(options),
    require_plan_approval: options.requirePlanApproval,
    ...(conversation ? { conversation } : { memory_of: TERMINAL }),
    ...address,
  };
  const upload = files
    ? await gather(files, {
        [home.path]: "Convoke's home",
        ...(out && { [resolve(out)]: 'the --out folder' }),
      })
    : undefined;
  for (const line of upload?.leftOut ?? []) say(line);
  const { path: teamRepo, ref } = request.definition?.repository ?? {};
  const repo = options.repo ?? teamRepo;
  const repository = repo ? await readRepository(repo, options.repo ? {} : { ref }) : undefined;

  const interrupted = interruption();
  await Api.use(async (api) => {
    if (interrupted.signal.aborted) {
      process.exitCode = EXIT.otherEnd;
      return say('Stopped before anything was started.');
    }
    await uploadLocalSkills(api, request.definition);
    const started = await api.send<RunView>(
      'POST',
      '/v1/runs?attach=true',
      upload || repository ? await multipartOf(request, upload, repository) : request,
    );
    const rejoining = started.task !== request.task && conversation !== undefined;
    saveCheckpoint(home, {
      ...(rejoining && locate(started.id, undefined)),
      run_id: started.id,
      ...(repo && { repo }),
      ...(out && { out, force: options.force }),
    });
    say(
      rejoining
        ? `${started.id} is live in this conversation, and got your message.`
        : `${started.id} started${upload ? `, with ${count(upload.attachments.length, 'file')}` : ''}.`,
    );
    await reportOutcome(api, await follow(api, started, interrupted, { rejoining }), {
      ...options,
      repo,
      channels: request.definition && channelsOf(request.definition),
    });
  }, home);
}
