import { leadOf, teamSchema, type Agent, type Team } from '@convoke/contracts';
import picomatch from 'picomatch';

/** One that is undefined stays as the team has it, and an empty one is taken away. */
export interface Commands {
  setup?: string;
  check?: string;
}

const DOCUMENT_GOAL =
  'Do what is asked, and report briefly. Compute, draw charts and write Word, Excel and PowerPoint files with Python.';

const hasCommands = ({ allowed_tools }: Pick<Agent, 'allowed_tools'>): boolean =>
  allowed_tools.some((tool) => picomatch.isMatch('run_command', tool, { nocase: true }));

/** Whether a run of this team can come to need a sandbox. */
export const runsCommands = ({ agents, teammates, repository }: Team): boolean =>
  Boolean(repository?.check) ||
  [...agents, ...(teammates ? [teammates] : [])].some((agent) => agent.check ?? hasCommands(agent));

/** The check is the repository's, or the lead's where there is none. A team's first `setup` asks for the network. */
export function withCommands(given: Team, { setup, check }: Commands, inRepository: boolean): Team {
  const team = structuredClone(given);
  if (setup?.trim() && !team.setup) team.sandbox.setup_network ||= 'ask';
  if (setup !== undefined) team.setup = setup.trim() || undefined;
  if (check !== undefined) {
    const command = check.trim() || undefined;
    leadOf(team).check = inRepository ? undefined : command;
    if (team.repository) team.repository.check = undefined;
    if (inRepository && command) team.repository = { push: false, ...team.repository, check: command };
  }
  return teamSchema.parse(team);
}

/** Lets the members that may write ask for the network, without which they could not add a dependency. */
export const forCode = (team: Team): Team => ({
  ...team,
  agents: team.agents.map((agent) =>
    hasCommands(agent) && !agent.read_only ? { ...agent, network: 'ask' } : agent,
  ),
});

/** Lets the members that may write also run commands, as work on a folder of documents needs. */
export const forDocuments = (team: Team): Team => ({
  ...team,
  agents: team.agents.map((agent) =>
    agent === leadOf(team) || agent.read_only
      ? agent
      : { ...agent, goal: DOCUMENT_GOAL, allowed_tools: [...agent.allowed_tools, 'run_command'] },
  ),
});
