import { Bus, isOutage } from '@convoke/bus';
import { networkOf, Problem } from '@convoke/contracts';
import { isInTaskFolder } from '@convoke/domain/workspaces';
import type { Finished, RunOptions, Sandbox } from '@convoke/sandbox';
import type { Files } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { Sandboxes, type Circumstances } from './sandboxes';
import { Setups } from './setups';
import { timeoutOf } from './shell';

const MAX_COMMANDS_AT_ONCE = 32;

/** Runs the commands that someone waits for. */
@Injectable()
export class Commands {
  private readonly slots = pLimit(MAX_COMMANDS_AT_ONCE);

  constructor(
    private readonly bus: Bus,
    private readonly sandboxes: Sandboxes,
    private readonly setups: Setups,
  ) {}

  run(sandbox: Sandbox, command: string, options: RunOptions): ReturnType<Sandbox['run']> {
    return this.slots(() => sandbox.run(command, options));
  }

  /** Runs a check in a sandbox of its own, which is thrown away. One that cannot be run has not passed. */
  async check(command: string, given: Files, circumstances: Circumstances): Promise<Finished> {
    const { team, signal, actor } = circumstances;
    // Files that are checked for the whole team need what setup can fetch for any of its agents.
    const network = networkOf(
      circumstances.network,
      ...(actor ? [] : team.agents.map((agent) => agent.network)),
    );
    // The tasks' folders are no part of the result, and would fail a project's linters.
    const isHidden = command.includes('tasks/') ? () => false : isInTaskFolder;
    try {
      const files = await this.sandboxes.deliverable(given, circumstances);
      const layer = await this.setups.install(files, { ...circumstances, network });
      const { sandbox } = await this.sandboxes.open(files, circumstances, { layer, isHidden });
      const { passed, output } = await this.run(sandbox, command, {
        signal,
        timeout: timeoutOf(team),
      }).finally(() => void sandbox.close());
      // A check that was cut off, or had no room, has not failed.
      signal.throwIfAborted();
      if (!passed) this.bus.outages.requireRoom();
      return { passed, output: [output, ...sandbox.takeRefusals()].join('\n') };
    } catch (error) {
      if (!(error instanceof Problem) || isOutage(error)) throw error;
      return { passed: false, output: error.message };
    }
  }
}
