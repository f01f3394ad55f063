import { leadOf, MANAGER_TEAM, Problem, PROJECT_KEY, type RunRequest, type Team } from '@convoke/contracts';
import { runsCommands, withCommands, type Commands } from '@convoke/teams';
import type { Api } from '../client/api';
import { usesRemoteServer } from '../client/connection';
import { uploadLocalSkills } from '../client/skills';
import { builtInTeam } from '../projects/proposals';
import { fetchSandbox } from '../server/services';
import { CONVOKE, say } from '../terminal/output';
import type { ConversationFile } from './conversation-file';
import { realPathOf, type InputOptions, type Inputs } from './inputs';

/** Settles who gets a request, and fetches and sends what they need. Work on files that names nobody gets the built-in team. */
export async function prepareAddress(
  api: Api,
  given: Partial<RunRequest>,
  inputs: Inputs,
  options: InputOptions & Commands,
  conversation?: ConversationFile,
): Promise<Partial<RunRequest>> {
  const { team: earlier, sent } = conversation?.read() ?? {};
  let definition = given.definition;
  if (!definition && given.team === undefined && given.agent === undefined) {
    const isNewWork = Boolean(inputs.repo ?? (inputs.upload && !earlier));
    const commands = conversation?.keepCommands(options);
    definition =
      isNewWork && (earlier || (await isBare(api)))
        ? await builtInTeam(inputs, { ...options, ...commands }, undefined, (profile) =>
            say(`Using the built-in ${profile} team. \`${CONVOKE} init\` writes a team file to edit.`),
          )
        : earlier;
  }
  if (!definition && (options.setup ?? options.check) !== undefined)
    throw new Problem(
      'invalid',
      `--setup and --check cannot change a team that is applied. Name a team file with --team, or use \`${CONVOKE} auto\`.`,
    );
  const project = { repo: inputs.repo ?? sent?.repo, files: inputs.upload?.root ?? sent?.files };
  definition &&= forProject(definition, project, options);
  if (definition && !given.definition) conversation?.update({ team: definition });
  await supply(api, definition, project);
  return { ...given, definition };
}

type Project = { repo?: string; files?: string };

/** A team with `--setup` and `--check` in their places. */
export function forProject(team: Team, { repo, files }: Project, { setup, check }: Commands): Team {
  const inRepository = Boolean(repo ?? team.repository?.url);
  check ??= inRepository ? undefined : checkWithoutRepository(team, files !== undefined);
  return withCommands(team, { setup, check }, inRepository);
}

/** Fetches and sends what a team needs, and names its project, for which a human's answer on `setup` is kept. */
export async function supply(api: Api, team: Team | undefined, { repo, files }: Project): Promise<void> {
  const project = repo ?? files;
  if (project && team?.sandbox.setup_network === 'ask')
    leadOf(team).metadata[PROJECT_KEY] = realPathOf(project);
  if (!usesRemoteServer() && mayNeedSandbox(team)) await fetchSandbox(say);
  await uploadLocalSkills(api, team);
}

/** A folder is held to the same check as the team's repository would be. Undefined leaves the team's checks as they are. */
function checkWithoutRepository(team: Team, hasFiles: boolean): string | undefined {
  const check = team.repository?.check;
  if (!check) return undefined;
  if (hasFiles) return leadOf(team).check ?? check;
  say(
    'This team checks a repository, and none is given: nothing is checked, and no project is in its workspace. Add --repo DIR.',
  );
  return undefined;
}

/** The Manager has nobody to hand work to, and the caller may bring a team. */
async function isBare(api: Api): Promise<boolean> {
  if ((await api.call('GET /v1/me')).role !== 'admin') return false;
  if ((await api.list('GET /v1/teams', 'teams', {}, { max: 1 })).length === 0) return true;
  say(
    `Asking the Manager, since this server has teams. \`${CONVOKE} auto\` takes the built-in team instead.`,
  );
  return false;
}

/** The Manager can reach any applied team, and can make new ones. */
const mayNeedSandbox = (team: Team | undefined): boolean =>
  !team || team.name === MANAGER_TEAM || (runsCommands(team) && !team.sandbox.run_commands_without_sandbox);
