import { hasEnded, type RunView } from '@convoke/contracts';
import type { Command } from 'commander';
import { Api, route } from '../client/api';
import { budgetOf } from '../runs/addressing';
import { locate, saveCheckpoint } from '../runs/checkpoints';
import { ConversationFile } from '../runs/conversation-file';
import { refuseFileAsOut } from '../runs/download';
import { follow, interruption } from '../runs/follow';
import { reportOutcome, summaryOf } from '../runs/outcome';
import { withResultOptions, type ResultOptions } from '../runs/start';
import { addEnvFiles } from '../start/env-files';
import { print, printJson, say } from '../terminal/output';

export function addRetry(runs: Command): void {
  withResultOptions(
    runs
      .command('retry <run> [task]')
      .description(
        'do again what failed or was cut off, and keep what was accepted; also after the run has ended',
      ),
  ).action(retry);
}

async function retry(id: string, task: string | undefined, options: ResultOptions): Promise<void> {
  const { home, ...remembered } = locate(id, undefined);
  const { repo, conversation } = remembered;
  const { out, force, notes } = options.out ? options : { ...remembered, ...options };
  if (out) refuseFileAsOut(out);
  addEnvFiles(remembered.env_files);
  const budget = budgetOf(options);
  const interrupted = interruption();

  await Api.use(async (api) => {
    const wasLive = !hasEnded((await api.get<RunView>(route`/v1/runs/${id}`)).status);
    // Whoever started a live run is following it, and gets its files.
    const follows = !wasLive || !task || options.out !== undefined;
    const run = await api.send<RunView>('POST', route`/v1/runs/${id}/retry?attach=${String(follows)}`, {
      task,
      budget,
    });
    if (!follows) return options.json ? printJson(run) : print(summaryOf(run));

    saveCheckpoint(home, { ...remembered, out, force, notes });
    say(`${id} goes on.`);
    const { allowSetupNetwork, deliver, json } = options;
    const current = await follow(api, run, interrupted, { rejoining: true, allowSetupNetwork });
    const conversationFile = conversation ? new ConversationFile(home, conversation) : undefined;
    await reportOutcome(api, current, { out, force, notes, repo, conversationFile, deliver, json });
  }, home);
}
