import { hasEnded, Problem } from '@convoke/contracts';
import type { Commands } from '@convoke/teams';
import type { Command } from 'commander';
import { Api } from '../client/api';
import { withCommandOptions } from '../projects/proposals';
import { budgetOf, type AddressOptions } from '../runs/addressing';
import { keepFolderNotes, locate, saveCheckpoint } from '../runs/checkpoints';
import { ConversationFile } from '../runs/conversation-file';
import { refuseFileAsOut } from '../runs/download';
import { follow, interruption } from '../runs/follow';
import { reportOutcome, summaryOf } from '../runs/outcome';
import { readAgain, withFlags } from '../runs/source';
import { withResultOptions, type ResultOptions } from '../runs/start';
import { addEnvFiles } from '../start/env-files';
import { print, printJson, say } from '../terminal/output';

type Options = ResultOptions & AddressOptions & Commands;

export function addRetry(runs: Command): void {
  const command = runs
    .command('retry <run> [task]')
    .description(
      'do again what failed or was cut off, and keep what was accepted; also after the run has ended',
    )
    .option('--team <file>', 'after the end: the team file, if not the one that the run began with')
    .option('--model <provider/model>', "after the end: use this for every agent's model");
  withResultOptions(withCommandOptions(command)).action(retry);
}

async function retry(id: string, task: string | undefined, options: Options): Promise<void> {
  const { home, ...remembered } = locate(id, undefined);
  const { repo, conversation } = remembered;
  const { out, force, notes } = options.out ? options : { ...remembered, ...options };
  if (out) refuseFileAsOut(out);
  addEnvFiles(remembered.env_files);
  const budget = budgetOf(options);
  const interrupted = interruption();

  await Api.use(async (api) => {
    const wasLive = !hasEnded((await api.call('GET /v1/runs/:run', { run: id })).status);
    if (wasLive && (options.team ?? options.model ?? options.setup ?? options.check) !== undefined)
      throw new Problem(
        'conflict',
        `${id} is live, and keeps its team and its models. Cancel it, and then retry it.`,
      );
    const source = withFlags(remembered.source, options);
    const mended = wasLive ? {} : await readAgain(api, { ...remembered, source }, options);
    // Whoever started a live run is following it, and gets its files.
    const follows = !wasLive || !task || options.out !== undefined;
    const run = await api.call('POST /v1/runs/:run/retry', {
      run: id,
      attach: follows,
      body: {
        task,
        budget,
        ...mended,
      },
    });
    if (!follows) return options.json ? printJson(run) : print(summaryOf(run));

    saveCheckpoint(home, { ...remembered, out, force, notes });
    keepFolderNotes(home, id, { source });
    say(`${id} goes on.`);
    const { allowSetupNetwork, deliver, json } = options;
    const current = await follow(api, run, interrupted, { rejoining: true, allowSetupNetwork });
    const conversationFile = conversation ? new ConversationFile(home, conversation) : undefined;
    await reportOutcome(api, current, { out, force, notes, repo, conversationFile, deliver, json });
  }, home);
}
