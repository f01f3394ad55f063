import { machine as architecture, type } from 'node:os';
import type { ToolContext } from '@convoke/agent';
import { isOutage } from '@convoke/bus';
import { listOf, networkOf, Problem, reachesNetwork, type NetworkGrant, type Team } from '@convoke/contracts';
import { describeTools } from '@convoke/sandbox';
import { MOUNT_POINT } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { requireEnforceable } from './networks';
import { lastLines } from './setup-report';
import { Setups } from './setups';
import { Shell } from './shell';
import { circumstancesOf } from './task-sandbox';

const MAX_NAMED_PATHS = 8;
const MAX_NAMED_HOSTS = 30;
const SHOWN_LINES = 5;
const NETWORK = {
  true: 'with the network',
  false: 'with no network but localhost, so nothing can be downloaded',
  ask: 'with no network but localhost. To add a dependency, run the package manager with `network: true`, which a human must approve',
};

function describeNetwork(grant: NetworkGrant): string {
  if (!Array.isArray(grant)) return NETWORK[`${grant}`];
  return reachesNetwork(grant)
    ? `with localhost and, through the proxy in HTTP_PROXY and HTTPS_PROXY, only these hosts: ${listOf(grant, MAX_NAMED_HOSTS)}`
    : NETWORK.false;
}

function describeCredentials({ sandbox: { credentials = [] } }: Team): string {
  const variables = credentials.map(({ variable }) => `$${variable}`).join(', ');
  return (
    variables &&
    `Each of these holds an address at which a private server takes your requests as logged in: ${variables}.`
  );
}

/** Setup runs the project's scripts. Where it would wait for a human or a plan as a command, it waits for the agent's first. */
export const maySetUpUnasked = (context: ToolContext): boolean =>
  !context.needsApproval('run_command', { command: context.team.setup });

/** Tells an agent what its commands will find. */
@Injectable()
export class SandboxBriefing {
  constructor(
    private readonly shell: Shell,
    private readonly setups: Setups,
  ) {}

  async describe(context: ToolContext, brief: boolean): Promise<string> {
    const { team, agent } = context;
    const { timeout, memory_mb } = team.sandbox;
    try {
      const { machine, isolation } = await this.shell.basisFor(team);
      requireEnforceable(team, networkOf(agent.network), isolation);
      const place = isolation.contained
        ? ` in ${MOUNT_POINT}, ${describeNetwork(agent.network)}`
        : ' in the workspace';
      const lines = [
        `Commands run on ${type()} ${architecture()}, each in a new bash${place}.`,
        `On the PATH: ${describeTools(machine).join(', ') || 'the basic utilities'}.`,
        !brief &&
          `A command may take ${timeout} and ${memory_mb} MB. What it changes in the workspace is kept, but for ignored files. Those, /tmp and your home last until your task ends, and no check sees them.`,
        agent.network && describeCredentials(team),
        await this.describeSetup(context, brief),
      ];
      return lines.filter(Boolean).join('\n');
    } catch (error) {
      if (!(error instanceof Problem) || isOutage(error)) throw error;
      return `For now, commands are refused. If you cannot mend the cause, report it. ${error.message}`;
    }
  }

  private async describeSetup(context: ToolContext, brief: boolean): Promise<string | undefined> {
    const { setup } = context.team;
    if (!setup) return undefined;
    const [files, circumstances] = [await context.files(), circumstancesOf(context)];
    const installed = await this.setups[maySetUpUnasked(context) ? 'install' : 'cached'](
      files,
      circumstances,
    );
    if (!installed) return `The setup \`${setup}\` runs before your first command.`;
    const { paths, output } = installed;
    const made =
      paths.length > 0 ? ` Outside the saved files, it made ${listOf(paths, MAX_NAMED_PATHS)}.` : '';
    if (context.agent.acp)
      return `The setup \`${setup}\` has run.${made} If you change a manifest, it runs again only for the check.`;
    const done = `The setup \`${setup}\` has run, and runs again, in a new sandbox, when you change a manifest.${made}`;
    return brief
      ? done
      : `${done} read_file reads what it installed. It ended:\n${lastLines(output, SHOWN_LINES)}`;
  }
}
