import { existsSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { messageOf, plural, Problem, shellWord } from '@convoke/contracts';
import { freeingSpentChunks, isWithin } from '@convoke/workspace';
import type { Command } from 'commander';
import type { Api } from '../client/api';
import { CONVOKE, say } from '../terminal/output';
import { folderNotesOf, keepFolderNotes } from './checkpoints';
import type { ConversationFile } from './conversation-file';
import { realPathOf } from './inputs';
import { OutFolder } from './out-folder';
import { OutWriter } from './out-writer';
import { resultsOf } from './results';

const MAX_NAMED = 10;

export interface Destination {
  out: string;
  force?: boolean;
  /** Also the tasks' folders. */
  notes?: boolean;
}

export const withDestinationOptions = (command: Command): Command =>
  command
    .option('--out <folder>', "receives the run's files, and keeps what you change there meanwhile")
    .option('--force', 'overwrite older files in --out that differ')
    .option('--notes', "add the tasks' own folders, tasks/task-*/, to --out");

export function refuseFileAsOut(out: string): void {
  if (existsSync(out) && !statSync(out).isDirectory())
    throw new Problem('invalid', `--out ${out} is a file. Name a folder.`);
}

/** A signal ends the process at once, and `finish` runs then too. */
async function finallyOrAtExit(work: () => Promise<void>, finish: () => void): Promise<void> {
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  const exit = () => process.exit(130);
  for (const signal of signals) process.on(signal, exit);
  process.on('exit', finish);
  try {
    await work();
  } finally {
    for (const signal of signals) process.off(signal, exit);
    process.off('exit', finish);
    finish();
  }
}

/**
 * Writes a run's results into a folder. With `isFetch`, the user asks for them after the run, and has seen what
 * `--force` would overwrite. Returns whether all that the run changed is there now.
 */
export async function download(
  api: Api,
  run: string,
  { out, force, notes, isFetch }: Destination & { isFetch?: boolean },
  conversation?: ConversationFile,
): Promise<boolean> {
  const [results, { created_at, git }] = await Promise.all([
    resultsOf(api, run, notes),
    api.call('GET /v1/runs/:run', { run }),
  ]);
  const root = resolve(out);
  const ofRun = folderNotesOf(api.home, run);
  const ofConversation = conversation?.read();
  const [writtenByRun, writtenEarlier] = [
    new Map(ofRun.written?.[root]),
    new Map(ofConversation?.written?.[root]),
  ];
  // A folder that is made anew holds nothing of what was sent.
  const real = existsSync(root) ? realpathSync(root) : null;
  const repo = git ? (ofRun.repo ?? ofConversation?.sent?.repo) : undefined;
  const isWorkTree = Boolean(
    repo && real && isWithin(realPathOf(repo), real) && existsSync(join(real, '.git')),
  );
  // A run on a repository keeps the files that were sent apart from it.
  const sentFiles = !git && ofRun.files?.root === real ? ofRun.files.paths : undefined;
  const sent = isWorkTree ? results.initial.map(({ path }) => path) : sentFiles;
  const folder = new OutFolder(root);
  const writer = new OutWriter(folder, results, {
    isWorkTree,
    sent: new Set(sent),
    isSource: sent !== undefined || ofConversation?.sent?.files === real,
    force: force ? (isFetch ? 'after' : 'before') : undefined,
    startedAtMs: Date.parse(created_at),
    writtenByRun: new Map([...writtenByRun].filter(([path]) => results.covers(path))),
    writtenEarlier,
    async fetch(path, version) {
      const args = { run, path, version: version === 0 ? 0 : undefined };
      const { body } = await api.fetch('GET /v1/runs/:run/files/*path', args);
      return freeingSpentChunks(body ?? new Blob([]).stream());
    },
  });
  const finish = () => {
    folder.removeDrafts();
    for (const [path, content] of writer.written) {
      if (writer.isChanged(path, content)) writtenByRun.set(path, content);
      else writtenByRun.delete(path);
      if (content) writtenEarlier.set(path, content);
      else writtenEarlier.delete(path);
    }
    keepFolderNotes(api.home, run, { written: { ...ofRun.written, [root]: [...writtenByRun] } });
    conversation?.update({ written: { ...ofConversation?.written, [root]: [...writtenEarlier] } });
  };
  try {
    mkdirSync(root, { recursive: true });
    await finallyOrAtExit(() => writer.write(), finish);
  } catch (error) {
    say(
      `Cannot write to ${out}: ${messageOf(error)}. The files are safe; get them with:\n  ${CONVOKE} runs files ${run} --out FOLDER`,
    );
    return false;
  }

  const { merged, clashing, differing, lingering, unsafe } = writer;
  const again = `${CONVOKE} runs files ${run} --out`;
  const tell = (paths: string[], words: (named: string) => string) => {
    const more = paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : '';
    if (paths.length > 0) say(words(paths.sort().slice(0, MAX_NAMED).join(', ') + more));
  };
  const missed = new Set([...clashing, ...differing, ...unsafe]);
  say(`${plural(results.files.filter(({ path }) => !missed.has(path)).length, 'file')} in ${out}`);
  tell(merged, (named) => `Merged with your own changes: ${named}`);
  tell(
    results.setAside,
    (named) =>
      `Left out, since they are in tasks' own folders: ${named}. To get them:\n  ${again} ${shellWord(out)} --notes`,
  );
  tell(
    lingering,
    (named) =>
      `The run deleted or moved these, and they are still in ${out}: ${named}. They differ from what it had, or their new place could not be written.`,
  );
  tell(unsafe, (named) => `Not written, since they link outside the workspace or lie in .git: ${named}`);
  tell(
    clashing,
    (named) =>
      `Not overwritten, since they differ: ${named}. You and the run both changed them, in ways that do not merge. To get the run's versions:\n  ${again} ANOTHER_FOLDER`,
  );
  tell(
    differing,
    (named) =>
      `Not overwritten, since they differ: ${named}. To overwrite those that are neither keys nor folders:\n  ${again} ${shellWord(out)} --force${notes ? ' --notes' : ''}`,
  );
  return writer.isComplete;
}
