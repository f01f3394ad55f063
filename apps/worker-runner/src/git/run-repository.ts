import { Readable } from 'node:stream';
import { Bus, Change, type Rule } from '@convoke/bus';
import { Problem, type FileWrite } from '@convoke/contracts';
import {
  branches,
  isInTaskFolder,
  journals,
  packs,
  Scope,
  Workspaces,
  type Branch,
  type Repository,
} from '@convoke/domain/workspaces';
import { MODES } from '@convoke/git';
import {
  diffTrees,
  Files,
  ignoringIn,
  sameEntry,
  storeStream,
  treeOf,
  type FileTree,
} from '@convoke/workspace';
import type { Changes } from './from-workspace';
import { isShown, layoutOf } from './layout';
import { Objects } from './objects';
import { storeFiles } from './to-workspace';

const MAX_TRIES = 20;

/** A worktree at one moment: its branch, its files, and a commit that holds exactly those. */
export interface Tip {
  branch: Branch;
  version: number;
  files: FileTree;
  commit: string;
  /** Its changes inside submodules, which `commit` cannot hold. */
  inner: Changes['inner'];
}

/** Takes a branch from a tip to another commit, and its files with it. */
export interface Move {
  from: Tip;
  to: string;
  conflict?: Branch['conflict'];
}

/** A branch or its files changed under an operation, which then starts again. */
class Moved extends Error {}

interface Parts {
  run: string;
  record: Repository;
  objects: Objects;
  bus: Bus;
  workspaces: Workspaces;
  catchUp: () => Promise<void>;
  fence: (change: Change) => void;
}

/** A run's branches. Commits are made here first, and count only once a branch has moved to them, by compare-and-set. */
export class RunRepository {
  readonly objects: Objects;
  readonly base: string;

  constructor(readonly parts: Parts) {
    this.objects = parts.objects;
    this.base = parts.record.base;
  }

  async retrying<T>(operation: () => Promise<T>): Promise<T> {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      try {
        return await operation();
      } catch (error) {
        if (!(error instanceof Moved)) throw error;
      }
    }
    throw new Problem(
      'conflict',
      'The files keep changing under this. Try again when the tasks that write them are done.',
    );
  }

  /** Its commits are here by the time it is returned. */
  async branch(worktree: string): Promise<Branch | undefined> {
    const branch = await this.parts.bus.read.get(branches(this.parts.run, worktree));
    await this.parts.catchUp();
    return branch;
  }

  async tip(worktree: string, message = 'Save work in progress'): Promise<Tip> {
    const { workspaces, run, bus } = this.parts;
    const branch = await this.branch(worktree);
    if (!branch) throw new Problem('not_found', `${worktree} has no worktree.`);
    const history = await workspaces.open(run);
    const { version } = history;
    // A branch and its files move together, and these two reads must not straddle that.
    if ((await bus.read.get(branches(run, worktree)))?.head !== branch.head) throw new Moved();
    const files = Scope.ofWorktree(worktree).view(history.at(version));
    const { own, inner } = await this.objects.changesSince(branch.head, files);
    if (own.length === 0) return { branch, version, files, inner, commit: branch.head };
    const tree = await this.objects.edit(branch.head, own);
    // The resolution takes the place of the commit with the markers, so that history holds none.
    const resolves = branch.conflict?.commit === branch.head;
    const parents = resolves ? await this.objects.parentsOf(branch.head) : [branch.head];
    const commit = await this.objects.commit(tree, parents, { author: worktree || 'team', message });
    return { branch, version, files, inner, commit };
  }

  /** These files as a commit would have them: of those that git ignores, only the ones that the branch tracks. */
  async asCommitted(files: Files, worktree: string): Promise<Files> {
    const { objects, base } = this;
    const head = (await this.branch(worktree))?.head ?? base;
    const isIgnored = await ignoringIn(files.store, files.tree);
    const entries = new Map(files.tree.entries());
    const written = [...entries].flatMap(([path, entry]) =>
      !(entry.type === 'blob' && entry.oid) && !isInTaskFolder(path) && isIgnored(path) ? [path] : [],
    );
    if (written.length > 0) {
      const { own, inner } = await layoutOf(objects.git, head);
      const tracked = new Set([...own, ...inner].map(({ path }) => path));
      for (const path of written) if (!tracked.has(path)) entries.delete(path);
    }
    // No workspace takes in what an agent has committed with `git add -f`.
    const { entries: committed } = await objects.changes(base, head);
    const forced = committed.filter(
      (entry) =>
        entry.mode !== MODES.absent && isShown(entry) && !entries.has(entry.path) && isIgnored(entry.path),
    );
    if (forced.length > 0) {
      const first = new Set((await objects.git.list(base)).map(({ path }) => path));
      const added = forced.filter(({ path }) => !first.has(path));
      for (const [path, entry] of (await storeFiles(objects, head, added, [])).files)
        entries.set(path, entry);
    }
    return new Files({ ...files, tree: treeOf(entries) });
  }

  /** The files that a move would leave. */
  async filesAfter({ from, to }: Move): Promise<Files> {
    const entries = new Map(from.files.entries());
    for (const [path, entry] of await this.objects.writesBetween(from.commit, to)) {
      if (entry) entries.set(path, entry);
      else entries.delete(path);
    }
    return new Files({
      tree: treeOf(entries),
      version: from.version,
      store: this.parts.workspaces.blobs,
      prefix: '',
      maxFileBytes: 0,
    });
  }

  /** Makes all the moves, and whatever `also` decides, in one commit. With `whole`, no file of theirs may have changed. */
  async publish(moves: Move[], also?: Rule<void>, { whole = false } = {}): Promise<void> {
    const { bus, run, workspaces, fence } = this.parts;
    const keepPack = await this.storePack(
      moves.flatMap(({ from, to }) => (to === from.branch.head ? [] : [to])),
    );
    const writes = await Promise.all(
      moves.map(({ from, to }) =>
        to === from.commit ? Promise.resolve([]) : this.objects.writesBetween(from.commit, to),
      ),
    );
    await bus.transact(run, async (change) => {
      fence(change);
      const history = await workspaces.open(run);
      change.guard({ guard: 'length', list: journals(run), length: history.version });
      const now = history.at(history.version);
      for (const [index, { from, to, conflict = from.branch.conflict }] of moves.entries()) {
        const { worktree, head } = from.branch;
        const scope = Scope.ofWorktree(worktree);
        const files = scope.view(now);
        const own = writes[index] ?? [];
        const watched = whole
          ? diffTrees(from.files, files).flatMap(({ path }) => (isInTaskFolder(path) ? [] : [path]))
          : own.map(([path]) => path);
        if (
          (await change.get(branches(run, worktree)))?.head !== head ||
          watched.some((path) => !sameEntry(files.get(path), from.files.get(path)))
        )
          throw new Moved();
        change.put(branches(run, worktree), { worktree, head: to, conflict });
        if (own.length > 0)
          change.append(
            journals(run),
            own.map(([path, entry]): FileWrite => [scope.toRoot(path) as string, entry]),
          );
      }
      keepPack(change);
      await also?.(change);
    });
  }

  /** Stores what other runners need to have these commits. Returns what records that. */
  async storePack(tips: string[]): Promise<(change: Change) => void> {
    const { bus, run, record, catchUp } = this.parts;
    if (tips.length === 0) return () => {};
    const known = (await bus.read.all(branches, run)).map(({ head }) => head);
    await catchUp();
    const key = await this.store(this.objects.pack(tips, [record.base, ...known]));
    return (change) => change.append(packs(run), key);
  }

  async store(content: Uint8Array | AsyncIterable<Uint8Array>): Promise<string> {
    const chunks = content instanceof Uint8Array ? Readable.from([content]) : content;
    return (await storeStream(this.parts.workspaces.blobs, this.parts.record.prefix, chunks)).blob;
  }
}
