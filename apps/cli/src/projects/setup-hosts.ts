import { relative } from 'node:path';
import type { Team } from '@convoke/contracts';
import { packageHosts, type Project, type Proposal } from '@convoke/teams';
import { say } from '../terminal/output';

/** Lets `setup` reach the hosts that the project's package managers are set to use, where those can be told. */
export async function withSetupHosts(team: Team, project: Project, { findings }: Proposal): Promise<Team> {
  // Nothing else can enforce a list.
  if (process.platform !== 'linux') return team;
  const { inspectMachine } = await import('@convoke/sandbox');
  const { env, files, home } = await inspectMachine(process.env, { mounts: [], hidden: [] });
  const user = {
    env,
    files: Object.fromEntries(files.map(({ path, text }) => [relative(home, path), text])),
  };
  const hosts = await packageHosts(project, findings, user);
  if (hosts.length === 0) return team;
  say(`setup may reach only the hosts that its package managers are set to use: ${hosts.join(', ')}.`);
  return { ...team, sandbox: { ...team.sandbox, setup_network: hosts } };
}
