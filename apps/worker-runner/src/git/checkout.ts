import { lstat, mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { ToolResult } from '@convoke/agent';
import { isOutage } from '@convoke/bus';
import { Problem } from '@convoke/contracts';
import { inScratchFolder, MAX_PACK_BYTES } from '@convoke/git';
import { branches, branchNameOf, oneLine, type Branch } from '@convoke/state';
import { ALWAYS_IGNORED, Folder } from '../commands/folder';
import { removeFolder } from '../commands/folders';
import type { Launch, Mount } from '../commands/shell';
import { EMAIL } from './objects';
import { RunRepository } from './run-repository';

/** Git reads the run's objects from the folder that this names. */
const OBJECTS = 'GIT_ALTERNATE_OBJECT_DIRECTORIES';
const EXPORT = 'CONVOKE_EXPORT';

/**
 * The .git in a command's folder. An agent can put anything in it, hooks and configuration included,
 * so git is only ever run on it inside the sandbox.
 */
export class Checkout {
  readonly mounts: Mount[];

  private constructor(
    private readonly folder: Folder,
    private readonly repository: RunRepository,
    private readonly branch: Branch,
  ) {
    this.mounts = [{ variable: OBJECTS, path: join(repository.objects.folder, 'objects') }];
  }

  /** Makes it anew unless it already stands at the branch's head. */
  static async equip(folder: Folder, repository: RunRepository, worktree: string): Promise<Checkout> {
    const branch = (await repository.branch(worktree)) as Branch;
    const checkout = new Checkout(folder, repository, branch);
    if (folder.gitHead === branch.head) return checkout;
    const root = join(folder.path, '.git');
    const ref = `refs/heads/${worktree || branchNameOf(repository.parts.run)}`;
    const files = {
      HEAD: `ref: ${ref}`,
      [ref]: branch.head,
      shallow: repository.base,
      config: `[core]\nrepositoryformatversion = 0\n[gc]\nauto = 0\n[user]\nname = "${worktree || 'team'} (Convoke)"\nemail = ${EMAIL}`,
      'info/exclude': ['/tasks/task-*/', ...ALWAYS_IGNORED].join('\n'),
      'objects/info/packs': '',
    };
    await removeFolder(root);
    for (const [path, text] of Object.entries(files)) {
      await mkdir(dirname(join(root, path)), { recursive: true });
      await writeFile(join(root, path), `${text}\n`);
    }
    await repository.objects.writeIndex(branch.head, join(root, 'index'));
    folder.gitHead = branch.head;
    return checkout;
  }

  /** Takes in the commits that a command has made. `record` moves the teammate's branch to them. */
  collectCommits(
    launch: Launch,
    signal: AbortSignal,
  ): Promise<{ note?: string; record?: ToolResult['record'] }> {
    const { folder, repository, branch } = this;
    const script = `head=$(git rev-parse --verify HEAD) && echo $head > "$${EXPORT}/head" &&
      { [ $head = ${branch.head} ] || printf '%s\\n^%s\\n' $head ${branch.head} | git pack-objects -q --revs --stdout > "$${EXPORT}/pack"; }`;
    return inScratchFolder(async (scratch) => {
      try {
        const { passed, output } = await launch(script, {
          folder: folder.path,
          mounts: [...this.mounts, { variable: EXPORT, path: scratch, writable: true }],
          network: false,
          signal,
        });
        if (!passed) throw new Problem('invalid', oneLine(output, 200));
        const head = (await readPlainFile(join(scratch, 'head'))).toString().trim();
        if (head === branch.head) return {};
        if (!/^[0-9a-f]{40}$/.test(head)) throw new Problem('invalid', 'HEAD is no commit');
        await repository.objects.addPack(await readPlainFile(join(scratch, 'pack')), { trusted: false });
        if (!(await repository.objects.contains(head, repository.base)))
          throw new Problem('invalid', 'HEAD does not descend from where the run began');
        const keepPack = await repository.storePack([head]);
        folder.gitHead = head;
        return {
          async record(change) {
            const ref = branches(change.space, branch.worktree);
            if ((await change.get(ref))?.head !== branch.head) return;
            keepPack(change);
            change.put(ref, { ...branch, head });
          },
        };
      } catch (error) {
        if (!(error instanceof Problem) || isOutage(error)) throw error;
        folder.gitHead = null;
        return {
          note: `Your files are kept, but your git state was reset to your last good commit: ${error.message}`,
        };
      }
    });
  }
}

/** The sandbox wrote it, so it could be a link or a pipe. */
async function readPlainFile(path: string): Promise<Buffer> {
  const found = await lstat(path).catch(() => undefined);
  if (!found?.isFile() || found.size > MAX_PACK_BYTES)
    throw new Problem('invalid', 'its commits could not be read');
  return readFile(path);
}
