import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { Problem, teamSchema, type RunRequest, type Team } from '@convoke/contracts';
import type { Commands } from '@convoke/teams';
import type { Api } from '../client/api';
import { commandVariables } from '../start/env-files';
import { requireConsent } from '../teams/team-consent';
import { DEFAULT_TEAM_FILE } from '../teams/team-files';
import { say } from '../terminal/output';
import { readTeam, type AddressOptions } from './addressing';
import type { Checkpoint, Source } from './checkpoints';
import { forProject, supply } from './team-choice';

type Mended = Pick<RunRequest, 'definition' | 'model'>;

export type SourceOptions = AddressOptions & Commands & { hasTeamFile?: boolean };

const modelInEnv = () => commandVariables().env.CONVOKE_MODEL;

/** What a checkpoint keeps of a request, which `options` made. */
export function sourceOf(
  { definition, model }: Partial<RunRequest>,
  { team, hasTeamFile, setup, check }: SourceOptions,
  files: string | undefined,
): Source {
  const origin = hasTeamFile
    ? { team_file: resolve(team ?? DEFAULT_TEAM_FILE), found: team === undefined, setup, check }
    : { built_in: definition };
  return { ...origin, files, model_from_env: model !== undefined && model === modelInEnv() };
}

/** A run's source, with what the flags of a retry put in its place. */
export function withFlags(source: Source = {}, { team, model, setup, check }: SourceOptions): Source {
  return {
    ...source,
    ...(team && { team_file: resolve(team), found: false }),
    ...(model && { model_from_env: false }),
    setup: setup ?? source.setup,
    check: check ?? source.check,
  };
}

/** The team and the model that the command which started a run would send today. */
export async function readAgain(
  api: Api,
  { repo, source = {} }: Checkpoint,
  options: AddressOptions,
): Promise<Mended> {
  const { team_file: file, found, built_in, setup, check, files, model_from_env } = source;
  const model = options.model || (model_from_env && modelInEnv()) || undefined;
  let team: Team | undefined;
  if (file && (options.team || existsSync(file))) {
    team = await readTeam(file, true);
    say(`Using ${file} as it is now.`);
    if (found) await requireConsent(file, team);
  } else if (file) say(`${file} is gone, so the run keeps its team. --team names another file.`);
  else if ((setup ?? check) !== undefined) {
    if (!built_in)
      throw new Problem(
        'invalid',
        '--setup and --check cannot change a team that is applied. Mend that team, or name a team file with --team.',
      );
    team = teamSchema.parse(built_in);
  }
  if (!team) return { model };
  const definition = forProject(team, { repo, files }, { setup, check });
  await supply(api, definition, { repo, files });
  return { definition, model };
}
