import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { Problem, type RunRequest, type RunView, type Team } from '@convoke/contracts';
import type { Command } from 'commander';
import type { Api } from '../client/api';
import { Home } from '../home';
import { say } from '../terminal/output';
import { keepFolderNotes } from './checkpoints';
import type { ConversationNotes } from './conversation-file';
import { KeyFiles } from './key-files';
import { readRepository, type RepositoryUpload } from './repository';
import { gather, multipartOf, type Upload } from './upload';

export interface InputOptions {
  files?: string;
  repo?: string;
  ref?: string;
  uncommitted?: boolean;
  include?: string[];
  out?: string;
}

/** What a run is given to work on. */
export interface Inputs {
  upload?: Upload;
  /** The folder of `repository`. */
  repo?: string;
  repository?: RepositoryUpload;
}

export const withInputOptions = (command: Command): Command =>
  command
    .option('--files <folder>', 'becomes the workspace')
    .option('--repo <folder>', 'work on this git repository, and add the result to it as a new branch')
    .option('--ref <ref>', 'with --repo: start from this branch, tag or commit')
    .option('--uncommitted', 'with --repo: start from the working tree, with its changes')
    .option(
      '--include <glob>',
      'send this key file, such as .env, which is otherwise left out; may be repeated',
      (glob, earlier: string[] = []) => [...earlier, glob],
    );

export function refuseOddInputs(options: InputOptions, team?: Team): void {
  const { uncommitted } = options;
  const repo = options.repo ?? team?.repository?.path;
  if (options.ref !== undefined && uncommitted)
    throw new Problem(
      'invalid',
      '--ref starts from a commit, and --uncommitted from the working tree. Give only one of them.',
    );
  if (!repo && (options.ref !== undefined || uncommitted))
    throw new Problem(
      'invalid',
      `${uncommitted ? '--uncommitted' : '--ref'} needs a repository. Add --repo DIR, such as --repo .`,
    );
}

/** The repository is `--repo`, or else the one that the team's file names. */
export async function readInputs(options: InputOptions, team?: Team): Promise<Inputs> {
  refuseOddInputs(options, team);
  const { files, out, uncommitted } = options;
  const repo = options.repo ?? team?.repository?.path;
  const avoided = {
    [new Home().path]: "Convoke's home",
    ...(out && { [resolve(out)]: 'the --out folder' }),
  };
  const keyFiles = new KeyFiles(options.include);
  const upload = files ? await gather(files, avoided, keyFiles) : undefined;
  for (const line of upload?.leftOut ?? []) say(line);
  const ref = options.ref ?? (options.repo || uncommitted ? undefined : team?.repository?.ref);
  return {
    upload,
    repo,
    repository: repo ? await readRepository(repo, { ref, uncommitted, keyFiles }) : undefined,
  };
}

/** Starts a run, or reaches the one that is live in the request's conversation. */
export async function postRun(
  api: Api,
  request: RunRequest,
  { upload, repository }: Inputs,
): Promise<RunView> {
  const run = await api.call('POST /v1/runs', {
    attach: true,
    body: upload || repository ? multipartOf(request, upload, repository) : request,
  });
  if (upload && run.task === request.task)
    keepFolderNotes(api.home, run.id, {
      files: { root: upload.root, paths: upload.attachments.map(({ path }) => path) },
    });
  return run;
}

/** What a conversation's file keeps of the inputs. `repo` is its repository, whenever that was sent. */
export const sentWith = (run: string, { upload }: Inputs, repo?: string): ConversationNotes['sent'] => ({
  run,
  files: upload?.root,
  repo: repo && realPathOf(repo),
});

/** One name for a folder, however it was reached. */
export const realPathOf = (folder: string): string =>
  existsSync(folder) ? realpathSync(folder) : resolve(folder);
