import { maxFilesOf, type ToolContext, type ToolResult } from '@convoke/agent';
import { isOutage } from '@convoke/bus';
import { Problem, type HeldSkill, type Run, type Team } from '@convoke/contracts';
import { Files } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { Checkout } from '../git/checkout';
import { Repositories } from '../git/repositories';
import { Folder } from './folder';
import { Folders } from './folders';
import { Setups } from './setups';
import { Shell, type Finished, type Launch, type Mount } from './shell';

/** For whom a command runs. */
export interface Circumstances {
  run: Run;
  team: Team;
  network: boolean;
  skills: HeldSkill[];
  signal: AbortSignal;
}

/** Gives a command its folder, with the team's setup, the agent's skills and its branch. */
@Injectable()
export class Commands {
  constructor(
    private readonly folders: Folders,
    private readonly shell: Shell,
    private readonly setups: Setups,
    private readonly repositories: Repositories,
  ) {}

  /** `run_command`: what it changes is kept. */
  async run(command: string, context: ToolContext): Promise<ToolResult> {
    const { run, team, agent, actor, snapshot, signal } = context;
    const circumstances = { run, team, signal, network: agent.network, skills: actor.skills };
    const launch = await this.shell.prepare(team);
    const files = await context.files();
    const repository = snapshot.repository && (await this.repositories.open(run.id, context.fence));
    return this.folders.use(`${run.id}/${actor.thread}`, files, async (folder) => {
      const checkout = repository && (await Checkout.equip(folder, repository, actor));
      const mounts = [
        ...(await this.equip(folder, files, launch, circumstances)),
        ...(checkout?.mounts ?? []),
      ];
      const { passed, output } = await launch(command, {
        folder: folder.path,
        mounts,
        network: agent.network,
        signal,
      });
      signal.throwIfAborted();
      const { changes, notes } = await folder.collect(files, maxFilesOf(context));
      const commits = await checkout?.collectCommits(launch, signal);
      return {
        output: [output, ...notes, commits?.note ?? []].flat().join('\n'),
        failed: !passed,
        changes,
        record: commits?.record,
      };
    });
  }

  /** Runs a check on a copy that is thrown away. One that cannot be run has not passed. */
  async check(command: string, files: Files, circumstances: Circumstances): Promise<Finished> {
    const { team, network, signal } = circumstances;
    try {
      const launch = await this.shell.prepare(team);
      return await this.folders.use(null, files, async (folder) => {
        const mounts = await this.equip(folder, files, launch, circumstances);
        return launch(command, { folder: folder.path, mounts, network, signal });
      });
    } catch (error) {
      if (!(error instanceof Problem) || isOutage(error)) throw error;
      return { passed: false, output: error.message };
    }
  }

  private async equip(
    folder: Folder,
    files: Files,
    launch: Launch,
    circumstances: Circumstances,
  ): Promise<Mount[]> {
    await this.setups.equip(folder, files, launch, circumstances);
    const { skills } = circumstances;
    return skills.length > 0
      ? [{ variable: 'SKILLS', path: await this.folders.ofSkills(skills, files.store) }]
      : [];
  }
}
