import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Bus } from '@convoke/bus';
import type { HeldSkill, Network, Run, Team } from '@convoke/contracts';
import type { Actor } from '@convoke/domain/actors';
import { isTaskNote, MAIN, repositories } from '@convoke/domain/workspaces';
import { pathInside, Sandbox, type Exits, type Layer, type Mount } from '@convoke/sandbox';
import type { Files } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { Checkout } from '../git/checkout';
import { Repositories } from '../git/repositories';
import { Folders } from '../folders/folders';
import { Networks } from './networks';
import { Shell } from './shell';

/** For whom a command runs. */
export interface Circumstances {
  run: Run;
  team: Team;
  network: Network;
  skills: HeldSkill[];
  signal: AbortSignal;
  /** Whose branch and stashes its .git has. Without one it has the run's branch. */
  actor?: Pick<Actor, 'agent' | 'task' | 'thread' | 'worktree'>;
  isSetup?: boolean;
}

interface OpenOptions {
  layer?: Layer;
  /** It may already hold a home. */
  path?: string;
  /** By default, the tasks' notes in a repository, where its linters would take them for the project's. */
  isHidden?: (path: string) => boolean;
  mounts?: Mount[];
  exits?: Exits;
}

export interface Opened {
  sandbox: Sandbox;
  /** Where it lies on the runner's disk. */
  path: string;
  checkout: Checkout | undefined;
}

/** Makes sandboxes that hold a workspace, with its git history and the agent's skills. */
@Injectable()
export class Sandboxes {
  constructor(
    private readonly bus: Bus,
    private readonly shell: Shell,
    private readonly folders: Folders,
    private readonly repositories: Repositories,
    private readonly networks: Networks,
  ) {}

  /** Of these files, those that the human will get. */
  async deliverable(files: Files, { run, actor }: Circumstances): Promise<Files> {
    if (!(await this.bus.read.get(repositories(run.id)))) return files;
    return (await this.repositories.open(run.id, () => {})).asCommitted(files, actor?.worktree ?? MAIN);
  }

  /** The caller closes it. */
  async open(
    files: Files,
    circumstances: Circumstances,
    { layer, path = this.folders.fresh(), isHidden, mounts: further = [], exits }: OpenOptions = {},
  ): Promise<Opened> {
    const { run, team, network, skills, actor } = circumstances;
    const basis = await this.shell.basisFor(team);
    const egress = this.networks.egressFor(circumstances, basis.isolation);
    const mounts = [...further];
    const mount = (each: Mount) => (mounts.push(each), pathInside(basis.isolation, each));
    const env = { ...basis.env };
    if (skills.length > 0)
      env.SKILLS = mount({ path: await this.folders.ofSkills(skills, files.store), at: '/skills' });

    let checkout: Checkout | undefined;
    if (await this.bus.read.get(repositories(run.id))) {
      const repository = await this.repositories.open(run.id, () => {});
      const drafts = join(path, 'git');
      await mkdir(drafts, { recursive: true, mode: 0o700 });
      checkout = await Checkout.open(repository, actor ?? { agent: 'team', thread: '', worktree: MAIN }, {
        drafts,
        installed: layer?.paths ?? [],
        draftsInside: mount({ path: drafts, at: '/run/convoke/git' }),
        objectsInside: mount({
          path: join(repository.objects.folder, 'objects'),
          at: '/run/convoke/objects',
        }),
      });
    }
    const fill = checkout && ((workspace: string) => checkout.fill(workspace, files.tree));
    const sandbox = await Sandbox.open({
      ...basis,
      folder: path,
      mounts,
      network: network !== false,
      egress,
      env,
      layer,
      exits,
      fill,
      isHidden: isHidden ?? ((each) => checkout !== undefined && isTaskNote(each)),
    });
    try {
      await sandbox.folder.show(files);
    } catch (error) {
      await sandbox.close();
      throw error;
    }
    return { sandbox, path, checkout };
  }
}
