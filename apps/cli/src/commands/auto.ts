import { leadOf, type ProfileChoice } from '@convoke/contracts';
import { channelsFromEnv, profileFor, teamFileOf } from '@convoke/teams';
import { Option, type Command } from 'commander';
import { Home } from '../home';
import { builtInTeam } from '../projects/proposals';
import { modelOption } from '../runs/addressing';
import { ConversationFile } from '../runs/conversation-file';
import { readInputs, type Inputs } from '../runs/inputs';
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

/** A repository is code whatever the task says, and files speak for themselves where its words say nothing. */
async function chooseTeam(task: string, inputs: Inputs, options: Options) {
  const byWords = profileFor(task, options.profile);
  const isAuto = options.profile === 'auto';
  const byFiles = isAuto && (inputs.repo ?? (inputs.upload && byWords === 'assistant'));
  let profile = byWords;
  const team = await builtInTeam(inputs, options, byFiles ? undefined : byWords, (chosen, { agents }) => {
    const how = ` It was chosen by the ${byFiles ? 'files' : "task's words"}; --profile names another.`;
    profile = chosen;
    say(`Profile: ${chosen} (${agents.map(({ name }) => name).join(', ')}).${isAuto ? how : ''}`);
  });
  return { profile, team };
}

async function run(options: Options): Promise<void> {
  const task = await taskOf(options);
  const inputs = await readInputs(options);
  const { conversation, name } = options;
  const file = conversation ? ConversationFile.of(new Home(), conversation, { team: name }) : undefined;
  // A follow-up works on the same project, so it needs the same setup and check.
  const earlier =
    !inputs.repo && !inputs.upload && options.profile === 'auto' ? file?.read().team : undefined;
  const { profile, team: built } = earlier
    ? { profile: undefined, team: earlier }
    : await chooseTeam(task, inputs, { ...options, ...(!options.dryRun && file?.keepCommands(options)) });
  const team = namedTeam({ ...built, channels: channelsFromEnv(process.env) }, name);
  if (options.save) {
    await saveTeam(team, options.save, options.force);
    say(`Saved as ${options.save}.`);
  }
  if (options.dryRun) return options.json ? printJson({ profile, team }) : print(teamFileOf(team).trimEnd());
  if (!earlier && (inputs.repo ?? built.setup ?? leadOf(built).check)) file?.update({ team: built });
  await runTask(task, { definition: team, model: options.model || undefined }, options, inputs);
}
