import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { Problem } from '@convoke/contracts';
import { z } from 'zod';
import { Home } from '../home';
import { HOME_NAME } from '../home-paths';
import { envFilePaths } from '../start/env-files';

const CHECKPOINT_VERSION = 1;

/** Where a run's team and model came from, so that a retry can take them from there again. */
const sourceSchema = z.object({
  team_file: z.string().optional(),
  /** The user did not name that file: it lay in the working folder. */
  found: z.boolean().optional(),
  /** The built-in team, which has no file. */
  built_in: z.unknown().optional(),
  setup: z.string().optional(),
  check: z.string().optional(),
  /** The folder of `--files`. */
  files: z.string().optional(),
  model_from_env: z.boolean().optional(),
});
export type Source = z.infer<typeof sourceSchema>;

/** A run's state is in Redis. Its checkpoint only names it, and remembers where its files were to go and where its keys are. */
const checkpointSchema = z.object({
  version: z.literal(CHECKPOINT_VERSION),
  run_id: z.string(),
  out: z.string().optional(),
  force: z.boolean().optional(),
  notes: z.boolean().optional(),
  repo: z.string().optional(),
  /** The id of its `ConversationFile`. */
  conversation: z.string().regex(/^\w+$/).optional(),
  /** The `.env` files of the last command that set it going. */
  env_files: z.array(z.string()).optional(),
  source: sourceSchema.optional(),
  /** The folder that was sent with the run, and the paths that it had. */
  files: z.object({ root: z.string(), paths: z.array(z.string()) }).optional(),
  /** By `--out` folder: each changed path that has been written there, and what it then held. */
  written: z.record(z.string(), z.array(z.tuple([z.string(), z.string()]))).optional(),
});
export type Checkpoint = Omit<z.infer<typeof checkpointSchema>, 'version'>;
type FolderNotes = Pick<Checkpoint, 'files' | 'repo' | 'written' | 'source'>;

export const checkpointPath = (home: Home, run: string): string => home.at('checkpoints', `${run}.json`);

export function saveCheckpoint(
  home: Home,
  { run_id, out, force, notes, repo, conversation }: Checkpoint,
): void {
  const { files, written, source } = folderNotesOf(home, run_id);
  const places = { out: out && resolve(out), repo: repo && resolve(repo), files };
  write(home, { run_id, ...places, force, notes, conversation, written, source, env_files: envFilePaths() });
}

export const folderNotesOf = (home: Home, run: string): FolderNotes => read(checkpointPath(home, run)) ?? {};

export function keepFolderNotes(home: Home, run_id: string, notes: FolderNotes): void {
  write(home, { ...read(checkpointPath(home, run_id)), run_id, ...notes });
}

function write(home: Home, checkpoint: Checkpoint): void {
  home.write(
    `checkpoints/${checkpoint.run_id}.json`,
    `${JSON.stringify({ version: CHECKPOINT_VERSION, ...checkpoint })}\n`,
  );
}

function read(path: string): Checkpoint | undefined {
  try {
    return checkpointSchema.parse(JSON.parse(new TextDecoder().decode(readFileSync(path))));
  } catch {
    return undefined;
  }
}

/** Scripts written for agent-team-go name a run by one of these paths, at which Convoke writes nothing. */
const RUN_FILE = /^(.*\/)\.agentteam\/(?:checkpoints|runs)\/([\w-]+)\.json$/;

const usedOrOwn = (home: Home): Home => (home.read('token') || home.read('secret-key') ? home : new Home());
const homeIn = (folder: string): Home =>
  process.env.CONVOKE_HOME ? new Home() : usedOrOwn(new Home(join(folder, HOME_NAME)));
const remembered = (home: Home, run_id: string) => ({ ...read(checkpointPath(home, run_id)), run_id, home });

/** The run that a command names, by its id or by `--checkpoint`, and the home that it lives in. */
export function locate(run: string | undefined, path: string | undefined): Checkpoint & { home: Home } {
  if (path === undefined) {
    if (!run)
      throw new Problem(
        'invalid',
        'Name a run by its id, or by --checkpoint with the path that `run` printed.',
      );
    return remembered(new Home(), run);
  }
  const named = !existsSync(path) && RUN_FILE.exec(resolve(path));
  if (named && (!run || run === named[2])) return remembered(homeIn(named[1] as string), named[2] as string);
  const checkpoint = read(path);
  if (!checkpoint)
    throw new Problem(
      'invalid',
      `${path} is missing or is no checkpoint. Use the path that \`run\` printed, or the run's id.`,
    );
  if (run && run !== checkpoint.run_id)
    throw new Problem(
      'invalid',
      `${path} is the checkpoint of ${checkpoint.run_id}, not of ${run}. Give only one of the two.`,
    );
  return { ...checkpoint, home: usedOrOwn(new Home(dirname(dirname(resolve(path))))) };
}
