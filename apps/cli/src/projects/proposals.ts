import type { Profile, Team } from '@convoke/contracts';
import {
  forCode,
  forDocuments,
  proposeForCode,
  proposeForDocuments,
  runsCommands,
  teamOfProfile,
  withCommands,
  type Commands,
  type Proposal,
} from '@convoke/teams';
import type { Command } from 'commander';
import type { InputOptions, Inputs } from '../runs/inputs';
import { say } from '../terminal/output';
import { projectOfRepository, projectOfUpload } from './project-files';

export const withCommandOptions = (command: Command): Command =>
  command
    .option('--setup <command>', "installs the project's dependencies; '' for none")
    .option('--check <command>', "must pass on the result; '' for none");

/** Puts a proposal into a team, but for what the user has given, and says which file each command comes from. */
export function adopt(team: Team, proposal: Proposal, given: Commands, inRepository: boolean): Team {
  for (const finding of proposal.findings) {
    const parts = (['setup', 'check'] as const).flatMap((kind) =>
      finding[kind] && given[kind] === undefined ? `${kind} \`${finding[kind]}\`` : [],
    );
    const all = [...parts, ...(finding.remark ? [finding.remark] : [])];
    if (all.length > 0) say(`From ${finding.source}: ${all.join('; ')}.`);
  }
  const commands = { setup: given.setup ?? proposal.setup, check: given.check ?? proposal.check };
  if (given.check === undefined && proposal.check)
    say(
      "The check must pass at the end. If it fails already, or either is wrong, give --check CMD or --setup CMD ('' for none).",
    );
  else if (commands.check === undefined && inRepository)
    say('No test command was found, so the result is not checked. Give one with --check CMD.');
  return withCommands(team, commands, inRepository);
}

/**
 * The built-in team for a repository or a folder. Without a `profile`, code gets the software team, and other files
 * the assistant, with Python.
 */
export async function builtInTeam(
  { repo, upload }: Inputs,
  options: InputOptions & Commands,
  profile: Profile | undefined,
  announce: (profile: Profile, team: Team) => void,
): Promise<Team> {
  const project = repo ? await projectOfRepository(repo, options) : upload && projectOfUpload(upload);
  const code = project && (await proposeForCode(project));
  const chosen = profile ?? (repo || code?.findings.length ? 'software' : 'assistant');
  const team = teamOfProfile(chosen);
  announce(chosen, team);
  if (project && !repo && chosen === 'assistant')
    return adopt(forDocuments(team), await proposeForDocuments(project), options, false);
  return code && runsCommands(team)
    ? adopt(forCode(team), code, options, Boolean(repo))
    : withCommands(team, options, Boolean(repo));
}
