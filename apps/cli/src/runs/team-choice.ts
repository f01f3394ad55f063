import {
  leadOf,
  MANAGER_TEAM,
  Problem,
  PROJECT_KEY,
  type Principal,
  type RunRequest,
  type Team,
} from '@convoke/contracts';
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
  if (definition) {
    const repo = inputs.repo ?? sent?.repo;
    const inRepository = Boolean(repo ?? definition.repository?.url);
    const check =
      options.check ??
      (inRepository ? undefined : checkWithoutRepository(definition, Boolean(inputs.upload ?? sent?.files)));
    definition = withCommands(definition, { setup: options.setup, check }, inRepository);
    if (!given.definition) conversation?.update({ team: definition });
    const project = repo ?? inputs.upload?.root ?? sent?.files;
    if (project && definition.sandbox.setup_network === 'ask')
      leadOf(definition).metadata[PROJECT_KEY] = realPathOf(project);
  }
  if (!usesRemoteServer() && mayNeedSandbox(definition)) await fetchSandbox(say);
  await uploadLocalSkills(api, definition);
  return { ...given, definition };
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
  if ((await api.get<Principal>('/v1/me')).role !== 'admin') return false;
  if ((await api.list('/v1/teams', 'teams', 1)).length === 0) return true;
  say(
    `Asking the Manager, since this server has teams. \`${CONVOKE} auto\` takes the built-in team instead.`,
  );
  return false;
}

/** The Manager can reach any applied team, and can make new ones. */
const mayNeedSandbox = (team: Team | undefined): boolean =>
  !team || team.name === MANAGER_TEAM || (runsCommands(team) && !team.sandbox.run_commands_without_sandbox);
