import { join } from 'node:path';
import { PROFILES, type Profile } from '@convoke/contracts';
import { teamOfProfile, topologyOf } from '@convoke/teams';
import { Option, type Command } from 'commander';
import { DEFAULT_TEAM_FILE, definitionOf, namedTeam, profileOption, saveTeam } from '../teams/team-files';
import { CONVOKE, print, printJson, shellWord } from '../terminal/output';
import { asMermaid, asText } from '../terminal/topology';

export function addTeams(program: Command): void {
  program
    .command('init')
    .description('write a team file to start from')
    .option('--name <name>', "the team's name", 'demo-team')
    .option('--dir <folder>', `where ${DEFAULT_TEAM_FILE} goes`, '.')
    .addOption(profileOption('the kind of team', PROFILES).default('software'))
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
}: {
  name: string;
  dir: string;
  profile: Profile;
  force?: boolean;
  json?: boolean;
}): Promise<void> {
  const path = join(dir, DEFAULT_TEAM_FILE);
  await saveTeam(namedTeam(teamOfProfile(profile), name), path, force);
  if (json) return printJson({ path });
  print(`Wrote ${path}. Edit it, and then: ${CONVOKE} run --team ${shellWord(path)} --task "..."`);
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
