import type { ProfileChoice } from '@convoke/contracts';
import { channelsFromEnv, profileFor, teamFileOf, teamOfProfile } from '@convoke/teams';
import { Option, type Command } from 'commander';
import { addressOfTeam, modelOption } from '../runs/addressing';
import { runTask, taskOf, withTaskOptions, type TaskOptions } from '../runs/start';
import { DEFAULT_TEAM_FILE, namedTeam, profileOption, saveTeam } from '../teams/team-files';
import { print, printJson, say } from '../terminal/output';

type Options = TaskOptions & {
  profile: ProfileChoice;
  name?: string;
  model?: string;
  save?: string;
  dryRun?: boolean;
};

export function addAuto(program: Command): void {
  const auto = program
    .command('auto')
    .description('build a team that suits a task, and run it')
    .addOption(profileOption("the kind of team; auto goes by the task's words").default('auto'))
    .option('--name <name>', "the team's name; each name has a memory of its own")
    .addOption(
      new Option('--save [file]', 'also write the team to this file; --force overwrites it').preset(
        DEFAULT_TEAM_FILE,
      ),
    )
    .option('--dry-run', 'print the team, and run nothing')
    .addOption(modelOption());
  withTaskOptions(auto).action(run);
}

async function run(options: Options): Promise<void> {
  const task = await taskOf(options);
  const profile = profileFor(task, options.profile);
  const team = namedTeam({ ...teamOfProfile(profile), channels: channelsFromEnv(process.env) }, options.name);
  const how =
    options.profile === 'auto' ? " It was chosen by the task's words; --profile names another." : '';
  say(`Profile: ${profile} (${team.agents.map(({ name }) => name).join(', ')}).${how}`);
  if (options.save) {
    await saveTeam(team, options.save, options.force);
    say(`Saved as ${options.save}.`);
  }
  if (options.dryRun) return options.json ? printJson({ profile, team }) : print(teamFileOf(team).trimEnd());
  await runTask(task, await addressOfTeam(team, options), options);
}
