import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { FORMAT_VERSION, Problem } from '@convoke/contracts';
import { z } from 'zod';
import { Home } from '../home';

/** A run's state is in Redis. Its checkpoint only names it, and remembers where its files were to go. */
const checkpointSchema = z.object({
  version: z.literal(FORMAT_VERSION),
  run_id: z.string(),
  out: z.string().optional(),
  force: z.boolean().optional(),
  repo: z.string().optional(),
});
export type Checkpoint = Omit<z.infer<typeof checkpointSchema>, 'version'>;

export const checkpointPath = (home: Home, run: string): string => home.at('checkpoints', `${run}.json`);

export function saveCheckpoint(home: Home, { run_id, out, force, repo }: Checkpoint): void {
  home.write(
    `checkpoints/${run_id}.json`,
    `${JSON.stringify({ version: FORMAT_VERSION, run_id, out: out && resolve(out), force, repo: repo && resolve(repo) })}\n`,
  );
}

function read(path: string): Checkpoint | undefined {
  try {
    return checkpointSchema.parse(JSON.parse(new TextDecoder().decode(readFileSync(path))));
  } catch {
    return undefined;
  }
}

/** The run that a command names, by its id or by `--checkpoint`, and the home that it lives in. */
export function locate(run: string | undefined, path: string | undefined): Checkpoint & { home: Home } {
  if (path === undefined) {
    if (!run)
      throw new Problem(
        'invalid',
        'Name a run by its id, or by --checkpoint with the path that `run` printed.',
      );
    const home = new Home();
    return { ...read(checkpointPath(home, run)), run_id: run, home };
  }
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
  const beside = new Home(dirname(dirname(resolve(path))));
  return { ...checkpoint, home: beside.read('token') || beside.read('secret-key') ? beside : new Home() };
}
