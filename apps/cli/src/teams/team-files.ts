import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, Problem, profileChoiceSchema, type RunRequest, type Team } from '@convoke/contracts';
import { loadTeamFile, parseTeam, teamFileOf, withoutDefaults } from '@convoke/teams';
import { InvalidArgumentError, Option } from 'commander';
import { Api } from '../client/api';
import { addressOf, isTeamFile, readTeam, type AddressOptions } from '../runs/addressing';
import { CONVOKE, say } from '../terminal/output';
import { rememberConsent, requireConsent } from './team-consent';

export const DEFAULT_TEAM_FILE = 'team.yaml';

export function profileOption(
  description: string,
  choices: readonly string[] = profileChoiceSchema.options,
): Option {
  return new Option('--profile <profile>', description).choices(choices).argParser((given) => {
    if (choices.includes(given.toLowerCase())) return given.toLowerCase();
    throw new InvalidArgumentError(`Choose from: ${choices.join(', ')}.`);
  });
}

/** `--team`, or else the working folder's team file, if it has one. */
export function teamOrDefault(given: string | undefined): string | undefined {
  if (given !== undefined || !existsSync(DEFAULT_TEAM_FILE)) return given;
  say(`Using ${DEFAULT_TEAM_FILE}.`);
  return DEFAULT_TEAM_FILE;
}

/** Whom a request goes to: those that it names, or else the team of the working folder's file, if the user lets it. */
export async function addressOrDefault(options: AddressOptions): Promise<Partial<RunRequest>> {
  const team = options.agent ? options.team : teamOrDefault(options.team);
  const address = await addressOf({ ...options, team });
  if (team !== options.team && address.definition)
    await requireConsent(DEFAULT_TEAM_FILE, address.definition);
  return address;
}

export function readTeamOrAdvise(file: string, modelOverridden = false): Promise<Team> {
  if (file === DEFAULT_TEAM_FILE && !existsSync(file))
    throw new Problem(
      'invalid',
      `There is no ${file} here. Name a file with --team, or write one with \`${CONVOKE} init\`.`,
    );
  return readTeam(file, modelOverridden);
}

/** A team from its file, or else the applied one of this name. */
export async function definitionOf(team: string): Promise<Team> {
  if (isTeamFile(team)) return readTeamOrAdvise(team);
  const { definition } = await Api.use((api) => api.call('GET /v1/teams/:team', { team }));
  if (!definition)
    throw new Problem('forbidden', 'Only an administrator may read an applied team. Name its file.');
  const policies = { ...definition.policies, accept_unchecked_work: undefined };
  return parseTeam({ ...definition, policies }, { modelOverridden: true }).team;
}

/** A profile's team under a name that the user chose, checked as it would be in a file. */
export const namedTeam = (team: Team, name: string | undefined): Team =>
  name === undefined ? team : parseTeam(withoutDefaults({ ...team, name })).team;

export async function saveTeam(team: Team, path: string, force = false): Promise<void> {
  const text = teamFileOf(team);
  const earlier = await readFile(path, 'utf8').catch(() => undefined);
  if (earlier !== undefined && earlier !== text && !force)
    throw new Problem('conflict', `${path} is already there, and differs. Add --force to overwrite it.`);
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
  } catch (error) {
    throw new Problem('invalid', `Cannot write ${path}: ${messageOf(error)}`);
  }
  await rememberConsent(path, (await loadTeamFile(path, { modelOverridden: true })).team);
}
