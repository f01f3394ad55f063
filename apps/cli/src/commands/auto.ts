import type { ProfileChoice } from '@convoke/contracts';
import { channelsFromEnv, profileFor, teamFileOf } from '@convoke/teams';
import { Option, type Command } from 'commander';
import { builtInTeam } from '../projects/proposals';
import { modelOption } from '../runs/addressing';
import { readInputs } from '../runs/inputs';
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
  const inputs = await readInputs(options);
  const byWords = profileFor(task, options.profile);
  // A repository is code whatever the task says, and files that the words say nothing of speak for themselves.
  const isOpen = options.profile === 'auto' && (inputs.repo ?? (inputs.upload && byWords === 'assistant'));
  let profile = byWords;
  const built = await builtInTeam(inputs, options, isOpen ? undefined : byWords, (chosen, { agents }) => {
    const how = ` It was chosen by the ${isOpen ? 'files' : "task's words"}; --profile names another.`;
    profile = chosen;
    say(
      `Profile: ${chosen} (${agents.map(({ name }) => name).join(', ')}).${options.profile === 'auto' ? how : ''}`,
    );
  });
  const team = namedTeam({ ...built, channels: channelsFromEnv(process.env) }, options.name);
  if (options.save) {
    await saveTeam(team, options.save, options.force);
    say(`Saved as ${options.save}.`);
  }
  if (options.dryRun) return options.json ? printJson({ profile, team }) : print(teamFileOf(team).trimEnd());
  await runTask(task, { definition: team, model: options.model || undefined }, options, inputs);
}
