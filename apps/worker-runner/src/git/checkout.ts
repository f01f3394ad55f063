import { lstat, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ToolResult } from '@convoke/agent';
import { isOutage } from '@convoke/bus';
import { Problem } from '@convoke/contracts';
import { inScratchFolder, MAX_PACK_BYTES } from '@convoke/git';
import {
  branches,
  branchNameOf,
  MAIN,
  oneLine,
  refNameOf,
  sideRefs,
  type Actor,
  type Branch,
  type SideRefs,
} from '@convoke/state';
import { ALWAYS_IGNORED, Folder } from '../commands/folder';
import { removeFolder } from '../commands/folders';
import type { Launch, Mount } from '../commands/shell';
import { EMAIL } from './objects';
import { RunRepository } from './run-repository';

/** Git reads the run's objects from the folder that this names. */
const OBJECTS = 'GIT_ALTERNATE_OBJECT_DIRECTORIES';
const EXPORT = 'CONVOKE_EXPORT';
const STASH = 'refs/stash';
const MAX_SIDE_REFS = 100;
const LISTED_REF = /^([0-9a-f]{40}) (HEAD|refs\/stash|refs\/heads\/(?!.*\.\.)[^\s]{1,200})$/;

type Ref = SideRefs['refs'][number];

/**
 * The .git in a command's folder. An agent can put anything in it, hooks and configuration included,
 * so git is only ever run on it inside the sandbox.
 */
export class Checkout {
  readonly mounts: Mount[];

  private constructor(
    private readonly folder: Folder,
    private readonly repository: RunRepository,
    private readonly actor: Actor,
    private readonly branch: Branch,
    private readonly side: Ref[],
  ) {
    this.mounts = [{ variable: OBJECTS, path: join(repository.objects.folder, 'objects') }];
  }

  /** Makes it anew unless it already stands as recorded. */
  static async equip(folder: Folder, repository: RunRepository, actor: Actor): Promise<Checkout> {
    const { bus, run } = repository.parts;
    const side = (await bus.read.get(sideRefs(run, actor.thread)))?.refs ?? [];
    const branch = (await repository.branch(actor.worktree ?? MAIN)) as Branch;
    const checkout = new Checkout(folder, repository, actor, branch, side);
    if (folder.gitState === stateOf(branch.head, side)) return checkout;

    const root = join(folder.path, '.git');
    const own = `refs/heads/${refNameOf(branch.worktree) || branchNameOf(run)}`;
    const stashes = side.flatMap(([name, commit]) => (name === STASH ? [commit] : []));
    const refs = new Map([...side.toReversed(), [own, branch.head]]);
    const files = {
      HEAD: `ref: ${own}`,
      'packed-refs': [...refs].map(([name, commit]) => `${commit} ${name}`).join('\n'),
      ...(stashes.length > 0 && {
        [`logs/${STASH}`]: stashes
          .toReversed()
          .map((commit) => `${'0'.repeat(40)} ${commit} Convoke <${EMAIL}> 1 +0000\tStashed earlier`)
          .join('\n'),
      }),
      shallow: repository.base,
      config: `[core]\nrepositoryformatversion = 0\n[gc]\nauto = 0\n[user]\nname = "${branch.worktree || 'team'} (Convoke)"\nemail = ${EMAIL}`,
      'info/exclude': ['/tasks/task-*/', ...ALWAYS_IGNORED].join('\n'),
    };
    await removeFolder(root);
    for (const inner of ['objects', 'refs', 'info', 'logs/refs'])
      await mkdir(join(root, inner), { recursive: true });
    for (const [path, text] of Object.entries(files)) await writeFile(join(root, path), `${text}\n`);
    await repository.objects.writeIndex(branch.head, join(root, 'index'));
    folder.gitState = stateOf(branch.head, side);
    return checkout;
  }

  /** Takes in the commits that a command has made. `record` moves a teammate's branch to them; the run's own moves only with its files. */
  async collectCommits(
    launch: Launch,
    signal: AbortSignal,
  ): Promise<{ note?: string; record?: ToolResult['record'] }> {
    const { folder, repository, branch, actor } = this;
    try {
      const { head: found, side, pack } = await this.export(launch, signal);
      const head = actor.worktree ? found : branch.head;
      if (stateOf(head, side) === stateOf(branch.head, this.side)) return {};
      await repository.objects.addPack(pack, { trusted: false });
      const tips = [head, ...side.map(([, commit]) => commit)];
      for (const tip of tips)
        if (!(await repository.objects.contains(tip, repository.base)))
          throw new Problem('invalid', 'a branch does not descend from where the run began');
      const keepPack = await repository.storePack(tips);
      folder.gitState = stateOf(head, side);
      return {
        async record(change) {
          const ref = branches(change.space, branch.worktree);
          keepPack(change);
          change.put(sideRefs(change.space, actor.thread), { owner: actor.agent, refs: side });
          if (head !== branch.head && (await change.get(ref))?.head === branch.head)
            change.put(ref, { ...branch, head });
        },
      };
    } catch (error) {
      if (!(error instanceof Problem) || isOutage(error)) throw error;
      folder.gitState = null;
      return {
        note: `Your files are kept, but your git state was reset to your last good commit: ${error.message}`,
      };
    }
  }

  private export(launch: Launch, signal: AbortSignal): Promise<{ head: string; side: Ref[]; pack: Buffer }> {
    const script = `set -eo pipefail
      { echo "$(git rev-parse --verify HEAD) HEAD"
        git for-each-ref --format='%(if)%(HEAD)%(then)%(else)%(objectname) %(refname)%(end)' refs/heads
        git stash list --format='%H ${STASH}'; } > "$${EXPORT}/refs"
      { grep -o '^[0-9a-f]\\{40\\}' "$${EXPORT}/refs"; echo ^${this.branch.head}; } | git pack-objects -q --revs --stdout > "$${EXPORT}/pack"`;
    return inScratchFolder(async (scratch) => {
      const mounts = [...this.mounts, { variable: EXPORT, path: scratch, writable: true }];
      const { passed, output } = await launch(script, {
        folder: this.folder.path,
        mounts,
        network: false,
        signal,
      });
      if (!passed) throw new Problem('invalid', oneLine(output, 200));
      const lines = (await readPlainFile(join(scratch, 'refs'))).toString().split('\n');
      const [[first, head = ''] = [], ...side] = lines.flatMap((line): Ref[] => {
        const [, commit, name] = LISTED_REF.exec(line) ?? [];
        return commit && name ? [[name, commit]] : [];
      });
      if (first !== 'HEAD' || side.length > MAX_SIDE_REFS)
        throw new Problem(
          'invalid',
          `it must have a commit at HEAD, and at most ${MAX_SIDE_REFS} branches and stashes`,
        );
      return { head, side, pack: await readPlainFile(join(scratch, 'pack')) };
    });
  }
}

const stateOf = (head: string, side: Ref[]) => JSON.stringify([head, side]);

/** The sandbox wrote it, so it could be a link or a pipe. */
async function readPlainFile(path: string): Promise<Buffer> {
  const found = await lstat(path).catch(() => undefined);
  if (!found?.isFile() || found.size > MAX_PACK_BYTES)
    throw new Problem('invalid', 'its commits could not be read');
  return readFile(path);
}
