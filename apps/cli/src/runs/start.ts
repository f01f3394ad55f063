import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { channelsOf, MAX_TASK_CHARS, messageOf, plural, Problem, type RunRequest } from '@convoke/contracts';
import type { Commands } from '@convoke/teams';
import { Option, type Command } from 'commander';
import { Api } from '../client/api';
import { Home } from '../home';
import { withCommandOptions } from '../projects/proposals';
import { EXIT, say } from '../terminal/output';
import { budgetOf, TERMINAL, withBudgetOptions, type BudgetOptions } from './addressing';
import { keepFolderNotes, locate, saveCheckpoint } from './checkpoints';
import { ConversationFile } from './conversation-file';
import { refuseFileAsOut, withDestinationOptions, type Destination } from './download';
import { follow, interruption } from './follow';
import { postRun, readInputs, sentWith, withInputOptions, type InputOptions, type Inputs } from './inputs';
import { reportOutcome } from './outcome';
import { consentOption } from './setup-consent';
import { sourceOf, type SourceOptions } from './source';
import { prepareAddress } from './team-choice';

export type ResultOptions = Partial<Destination> &
  BudgetOptions &
  Partial<Record<'json' | 'deliver' | 'allowSetupNetwork', boolean>>;
export type TaskOptions = ResultOptions &
  InputOptions &
  Commands &
  Partial<Record<'task' | 'taskFile' | 'conversation', string>> & { requirePlanApproval?: boolean };

export const withResultOptions = (command: Command) =>
  withBudgetOptions(
    withDestinationOptions(command)
      .addOption(consentOption())
      .option('--deliver', "send the answer to the chats in the allow_from of the team's channels")
      .option('--json', 'print the run as JSON'),
  );

export function withTaskOptions(command: Command): Command {
  command
    .addOption(new Option('--task <text>', 'what to do').conflicts('taskFile'))
    .option('--task-file <file>', 'read the task from a file, or from standard input with -');
  withCommandOptions(withInputOptions(command))
    .option('--conversation <name>', 'go on from earlier runs of this name, with their history and files')
    .option('--require-plan-approval', 'confirm the plan before anything is delegated or written');
  return withResultOptions(command);
}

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
      `The task is over ${plural(MAX_TASK_CHARS, 'character')}. Send long input with --files.`,
    );
  return text.replace(/\r\n?/g, '\n').trim();
}

/** Starts a run, and follows it until it ends or waits. `read` holds the inputs, if they have been read already. */
export async function runTask(
  task: string,
  given: Partial<RunRequest>,
  options: TaskOptions & SourceOptions,
  read?: Inputs,
): Promise<void> {
  const { out, force, notes, conversation, allowSetupNetwork } = options;
  const home = new Home();
  if (out) refuseFileAsOut(out);
  const budget = budgetOf(options);
  const inputs = read ?? (await readInputs(options, given.definition));
  const conversationFile = conversation ? ConversationFile.of(home, conversation, given) : undefined;
  const repo = inputs.repo ?? conversationFile?.read().sent?.repo;

  const interrupted = interruption();
  await Api.use(async (api) => {
    const request: RunRequest = {
      task,
      budget,
      require_plan_approval: options.requirePlanApproval,
      ...(conversation ? { conversation } : { memory_of: TERMINAL }),
      ...(await prepareAddress(api, given, inputs, options, conversationFile)),
    };
    if (interrupted.signal.aborted) {
      process.exitCode = EXIT.otherEnd;
      return say('Stopped before anything was started.');
    }
    const started = await postRun(api, request, inputs);
    const rejoining = started.task !== request.task && conversation !== undefined;
    if (inputs.repo ?? inputs.upload) conversationFile?.update({ sent: sentWith(started.id, inputs, repo) });
    saveCheckpoint(home, {
      ...(rejoining && locate(started.id, undefined)),
      run_id: started.id,
      conversation: conversationFile?.id,
      ...(repo && { repo }),
      ...(out && { out, force, notes }),
    });
    const files = inputs.upload?.root ?? conversationFile?.read().sent?.files;
    if (!rejoining) keepFolderNotes(home, started.id, { source: sourceOf(request, options, files) });
    say(
      rejoining
        ? `${started.id} is live in this conversation, and got your message.`
        : `${started.id} started${inputs.upload ? `, with ${plural(inputs.upload.attachments.length, 'file')}` : ''}.`,
    );
    await reportOutcome(api, await follow(api, started, interrupted, { rejoining, allowSetupNetwork }), {
      ...options,
      repo,
      conversationFile,
      channels: request.definition && channelsOf(request.definition),
    });
  }, home);
}
