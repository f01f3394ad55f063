import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { leadOf, PROFILES, shellWord, type Profile, type Team } from '@convoke/contracts';
import {
  forCode,
  proposeForCode,
  runsCommands,
  teamOfProfile,
  topologyOf,
  withCommands,
  type Commands,
} from '@convoke/teams';
import { Option, type Command } from 'commander';
import { projectOfWorkTree, workTreeOf } from '../projects/project-files';
import { adopt, withCommandOptions } from '../projects/proposals';
import { withSetupHosts } from '../projects/setup-hosts';
import { DEFAULT_TEAM_FILE, definitionOf, namedTeam, profileOption, saveTeam } from '../teams/team-files';
import { CONVOKE, print, printJson } from '../terminal/output';
import { asMermaid, asText } from '../terminal/topology';

export function addTeams(program: Command): void {
  const initialising = program
    .command('init')
    .description("write a team file to start from; in a repository, with the project's setup and check")
    .option('--name <name>', "the team's name", 'demo-team')
    .option('--dir <folder>', `where ${DEFAULT_TEAM_FILE} goes`, '.')
    .addOption(profileOption('the kind of team', PROFILES).default('software'));
  withCommandOptions(initialising)
    .option('--force', 'overwrite a file that is there')
    .option('--json', 'print JSON')
    .action(init);
  program
    .command('inspect')
    .description('show how something is put together')
    .command('team')
    .description('who leads, who works, and with what')
    .option('--team <file>', 'a team file, or the name of an applied team', DEFAULT_TEAM_FILE)
    .addOption(new Option('--format <format>').choices(['text', 'mermaid']).default('text'))
    .addOption(new Option('--json', 'print JSON').conflicts('format'))
    .action(inspect);
}

async function init({
  name,
  dir,
  profile,
  force,
  json,
  ...commands
}: Commands & {
  name: string;
  dir: string;
  profile: Profile;
  force?: boolean;
  json?: boolean;
}): Promise<void> {
  const path = join(dir, DEFAULT_TEAM_FILE);
  const bare = namedTeam(teamOfProfile(profile), name);
  const top = runsCommands(bare) ? await workTreeOf(existsSync(dir) ? dir : '.') : undefined;
  const team = top ? await forRepository(bare, top, commands) : withCommands(bare, commands, false);
  await saveTeam(team, path, force);
  if (json)
    return printJson({ path, setup: team.setup, check: team.repository?.check ?? leadOf(team).check });
  const repo = top ? ` --repo ${shellWord(relative('.', top) || '.')}` : '';
  print(`Wrote ${path}. Edit it, and then: ${CONVOKE} run --team ${shellWord(path)}${repo} --task "..."`);
}

async function forRepository(team: Team, top: string, commands: Commands): Promise<Team> {
  const project = await projectOfWorkTree(top);
  const proposal = await proposeForCode(project);
  return withSetupHosts(adopt(forCode(team), proposal, commands, true), project, proposal);
}

async function inspect({
  team,
  format,
  json,
}: {
  team: string;
  format: string;
  json?: boolean;
}): Promise<void> {
  const topology = topologyOf(await definitionOf(team));
  return json ? printJson(topology) : print(format === 'mermaid' ? asMermaid(topology) : asText(topology));
}
