import { MANAGER_TEAM, type FileEntry, type Run, type Snapshot } from '@convoke/contracts';
import { isWithin, type FileTree } from '@convoke/workspace';
import type { Actor } from '../actors/actors';
import { TASK_FILES, TASK_ID } from '../board/tasks';
import { MAIN, WORKTREES } from './git';

const SHARED = 'shared';
const IN_TASK_FOLDER = new RegExp(`^tasks/${TASK_ID.source}(/|$)`);

/** Where a team's `shared/` lies in a run of the Manager. */
export const sharedFolderOf = (team: string): string =>
  `teams/${team.replace(/[^\p{L}\p{N}_-]/gu, encodeCharacter)}/${SHARED}`;

const encodeCharacter = (character: string) => `%${Buffer.from(character).toString('hex')}`;

/** Tasks' folders belong to the run: every worktree shows them, and no commit holds them. */
export const isInTaskFolder = (path: string): boolean => IN_TASK_FOLDER.test(path);

/** Whether it is one of the files that the runtime itself writes for a task. */
export const isTaskNote = (path: string): boolean =>
  isInTaskFolder(path) && TASK_FILES.includes(path.split('/').slice(2).join('/'));

/** Which of a run's files someone sees, and under which paths. */
export class Scope {
  private constructor(
    private readonly shared: string,
    private readonly hidden: string[],
    private readonly under: string,
  ) {}

  /**
   * Under the Manager, `shared/` is a team's own space for its members and the global one for standalone workers,
   * and only the Manager sees the teams' spaces from outside. A repository has no such spaces.
   */
  static of(
    run: Run,
    snapshot: Snapshot,
    actor: Pick<Actor, 'kind' | 'team'> & { worktree?: string | null },
  ): Scope {
    if (snapshot.repository) return Scope.ofWorktree(actor.worktree ?? MAIN);
    if (run.team !== MANAGER_TEAM || actor.kind === 'manager') return new Scope(SHARED, [], '');
    const shared = actor.team === MANAGER_TEAM ? SHARED : sharedFolderOf(actor.team);
    return new Scope(
      shared,
      snapshot.teams.map(({ name }) => sharedFolderOf(name)),
      '',
    );
  }

  static ofWorktree(worktree: string): Scope {
    return worktree === MAIN
      ? new Scope(SHARED, ['.git'], '')
      : new Scope(SHARED, [], `${WORKTREES}/${worktree}/`);
  }

  /** Undefined for a path that is out of reach. */
  toRoot(path: string): string | undefined {
    if (this.under) return path === '' || isInTaskFolder(path) ? path : this.under + path;
    if (isWithin(path, SHARED)) return this.shared + path.slice(SHARED.length);
    return this.hidden.some((folder) => isWithin(path, folder)) ? undefined : path;
  }

  fromRoot(path: string): string | undefined {
    if (this.under && path.startsWith(this.under)) return path.slice(this.under.length);
    if (!this.under && isWithin(path, this.shared)) return SHARED + path.slice(this.shared.length);
    return this.toRoot(path) === path ? path : undefined;
  }

  view(root: FileTree): FileTree {
    if (this.hidden.length === 0 && !this.under) return root;
    const at = <T>(path: string, read: (rootPath: string) => T) => {
      const rootPath = this.toRoot(path);
      return rootPath === undefined ? undefined : read(rootPath);
    };
    return {
      get: (path) => at(path, (rootPath) => root.get(rootPath)),
      isFolder: (path) =>
        (path === 'tasks' && root.isFolder(path)) ||
        (at(path, (rootPath) => root.isFolder(rootPath)) ?? false),
      entries: () => this.visible(root),
    };
  }

  private *visible(root: FileTree): Iterable<[string, FileEntry]> {
    for (const [rootPath, entry] of root.entries()) {
      const path = this.fromRoot(rootPath);
      if (path !== undefined) yield [path, entry];
    }
  }
}
