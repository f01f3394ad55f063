import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ToolResult } from '@convoke/agent';
import { isOutage } from '@convoke/bus';
import { oneLine, Problem, shellWord, type FileEntry } from '@convoke/contracts';
import type { Actor } from '@convoke/domain/actors';
import { branches, branchNameOf, MAIN, refNameOf, sideRefs, type Branch } from '@convoke/domain/workspaces';
import { MAX_PACK_BYTES } from '@convoke/git';
import { removeFolder, type Sandbox } from '@convoke/sandbox';
import type { FileTree } from '@convoke/workspace';
import { checkOut, STASH, writeGitFolder, type GitState, type Ref } from './git-folder';
import { RunRepository } from './run-repository';

const MAX_SIDE_REFS = 100;
const MAX_LISTING_BYTES = 2 ** 20;
const LISTED_REF = /^([0-9a-f]{40}) (HEAD|refs\/stash|refs\/heads\/(?!.*\.\.)[^\s]{1,200})$/;
const EXPORTED = '.git/convoke';
const TIMEOUT = { ms: 120_000, ending: 'git took over two minutes.' };

/** `drafts` is a folder of the runner's that commands can read. */
interface Places {
  drafts: string;
  draftsInside: string;
  objectsInside: string;
  /** What `setup` has made in the workspace. */
  installed: string[];
}

type Owner = Pick<Actor, 'agent' | 'thread' | 'worktree'>;
type Commits = { note?: string; record?: ToolResult['record'] };

const keyOf = ({ head, side }: GitState) => JSON.stringify([head, side]);
/**
 * The .git in a sandbox. An agent can put anything in it, hooks and configuration included,
 * so once a command has run, git is run on it only inside the sandbox.
 */
export class Checkout {
  /** The sandbox's refs when they were last looked at. Null if they must be made anew. */
  private seen: string | null | undefined;

  private constructor(
    private readonly repository: RunRepository,
    private readonly owner: Owner,
    private readonly places: Places,
    private state: GitState,
  ) {}

  static async open(repository: RunRepository, owner: Owner, places: Places): Promise<Checkout> {
    return new Checkout(repository, owner, places, await recordedState(repository, owner));
  }

  /** The runner drops its copy of a repository that has long been unused. */
  isUsable(): boolean {
    return existsSync(this.repository.objects.folder);
  }

  /** Gives a folder that no command has seen its .git, and those files that git has. Returns the files. */
  async fill(workspace: string, tree: FileTree): Promise<Map<string, FileEntry>> {
    const written = await checkOut(this.repository.objects, workspace, tree);
    await this.write(join(workspace, '.git'));
    return written;
  }

  /** Makes it anew, unless it still stands as recorded. With `inUse`, a background command may be committing in it. */
  async catchUp(sandbox: Sandbox, signal: AbortSignal, inUse: boolean): Promise<void> {
    if (this.seen !== null && inUse) return;
    const state = await recordedState(this.repository, this.owner);
    if (this.seen !== null && keyOf(state) === keyOf(this.state)) return;
    this.state = state;
    const { drafts, draftsInside } = this.places;
    await removeFolder(join(drafts, 'next'));
    await this.write(join(drafts, 'next'));
    const script = `chmod -R u+rwX .git; rm -rf .git && cp -R ${shellWord(draftsInside)}/next .git`;
    const { passed } = await sandbox.run(script, { signal, timeout: TIMEOUT });
    this.seen = passed ? undefined : null;
  }

  /** Takes in the commits that commands have made. `refs` is from the sandbox's last scan. */
  async collectCommits(sandbox: Sandbox, refs: string, signal: AbortSignal): Promise<Commits> {
    if (refs === this.seen) return {};
    this.seen = refs;
    try {
      return await this.takeIn(await this.export(sandbox, signal));
    } catch (error) {
      if (!(error instanceof Problem) || isOutage(error)) throw error;
      this.seen = null;
      return {
        note: `Your files are kept, but your git state was reset to your last good commit: ${error.message}`,
      };
    }
  }

  /** For a step that is undone: the next `catchUp` puts .git back as it was recorded. */
  discardCommits(): void {
    this.seen = null;
  }

  private write(folder: string): Promise<void> {
    const { repository, owner, places, state } = this;
    return writeGitFolder(folder, repository.objects, {
      ...state,
      author: owner.agent,
      objects: places.objectsInside,
      installed: places.installed,
    });
  }

  private async takeIn({ listed, pack }: { listed: Ref[]; pack: Buffer }): Promise<Commits> {
    const { repository, owner, state: before } = this;
    const { objects, base } = repository;
    if (listed.some(([, commit]) => commit !== before.head)) await objects.addPack(pack, { trusted: false });
    // Looking at an old commit, as `git bisect` does, moves nothing.
    const kept: Ref[] = [];
    for (const ref of listed)
      if (ref[1] === before.head || (await objects.contains(ref[1], base))) kept.push(ref);
    const isTip = ([name]: Ref) => name === 'HEAD' || name === before.branch;
    const [, head = before.head] = kept.find(isTip) ?? [];
    const side = kept.filter((ref) => !isTip(ref) || ref[1] !== head);
    const note = kept.some(isTip)
      ? undefined
      : 'Your files are kept, but not these commits: they rewrite history from before this run. Commit on top of it.';
    const after = { ...before, head, side };
    if (keyOf(after) === keyOf(before)) return { note };

    const landOn = async (onto: string) => {
      const to = head === before.head ? onto : await this.joined(onto, head, before.head);
      return { onto, to, keepPack: await repository.storePack([to, ...side.map(([, commit]) => commit)]) };
    };
    const worktree = owner.worktree ?? MAIN;
    let landing = await landOn(((await repository.branch(worktree)) as Branch).head);
    this.state = after;
    return {
      note,
      async record(change) {
        const ref = branches(change.space, worktree);
        const branch = await change.get(ref);
        // Another agent's commit can come between the two.
        if (branch && branch.head !== landing.onto) {
          await repository.parts.catchUp();
          landing = await landOn(branch.head);
        }
        const { onto, to, keepPack } = landing;
        const missed: Ref[] = branch || to === onto ? [] : [['refs/heads/unmerged', to]];
        keepPack(change);
        change.put(sideRefs(change.space, owner.thread), { owner: owner.agent, refs: [...side, ...missed] });
        if (branch && to !== onto) change.put(ref, { ...branch, head: to });
      },
    };
  }

  /** Agents that share the run's files share its branch, and two can commit at once. The files settle any conflict. */
  private async joined(theirs: string, ours: string, start: string): Promise<string> {
    const { objects } = this.repository;
    if (theirs === start || (await objects.contains(ours, theirs))) return ours;
    const { tree, open } = await objects.merge(theirs, ours, 'theirs');
    const author = this.owner.agent;
    return objects.commit(open ? `${ours}^{tree}` : tree, [theirs, ours], {
      author,
      message: `Merge the work of ${author}`,
    });
  }

  private async export(sandbox: Sandbox, signal: AbortSignal): Promise<{ listed: Ref[]; pack: Buffer }> {
    const script = `set -eo pipefail; mkdir -p ${EXPORTED}
      { echo "$(git rev-parse --verify HEAD) HEAD"
        git for-each-ref --format='%(objectname) %(refname)' refs/heads
        git stash list --format='%H ${STASH}'; } > ${EXPORTED}/refs
      { grep -o '^[0-9a-f]\\{40\\}' ${EXPORTED}/refs; echo ^${this.state.head}; } |
        git pack-objects -q --revs --stdout > ${EXPORTED}/pack`;
    const { passed, output } = await sandbox.run(script, { signal, timeout: TIMEOUT });
    if (!passed) throw new Problem('invalid', oneLine(output, 200));
    const [listing, pack] = await Promise.all([
      sandbox.folder.read(`${EXPORTED}/refs`, MAX_LISTING_BYTES),
      sandbox.folder.read(`${EXPORTED}/pack`, MAX_PACK_BYTES),
    ]);
    const listed = (listing?.toString().split('\n') ?? []).flatMap((line): Ref[] => {
      const [, commit, name] = LISTED_REF.exec(line) ?? [];
      return commit && name ? [[name, commit]] : [];
    });
    if (!pack || listed[0]?.[0] !== 'HEAD' || listed.length > MAX_SIDE_REFS + 2)
      throw new Problem(
        'invalid',
        `it must have a commit at HEAD, and at most ${MAX_SIDE_REFS} branches and stashes`,
      );
    return { listed, pack };
  }
}

async function recordedState(repository: RunRepository, { worktree, thread }: Owner): Promise<GitState> {
  const { bus, run } = repository.parts;
  const side = (await bus.read.get(sideRefs(run, thread)))?.refs ?? [];
  const { head } = (await repository.branch(worktree ?? MAIN)) as Branch;
  return { branch: `refs/heads/${refNameOf(worktree ?? MAIN) || branchNameOf(run)}`, head, side };
}
