import { MANAGER_TEAM, type FileEntry, type Run, type Snapshot } from '@convoke/contracts';
import type { FileTree } from '@convoke/workspace';
import type { Actor } from './actors';

const SHARED = 'shared';

/** Where a team's `shared/` lies in a run of the Manager. */
export const sharedFolderOf = (team: string): string =>
  `teams/${team.replace(/[^\p{L}\p{N}_-]/gu, encodeCharacter)}/${SHARED}`;

const encodeCharacter = (character: string) => `%${Buffer.from(character).toString('hex')}`;
const within = (path: string, folder: string) => path === folder || path.startsWith(`${folder}/`);

/**
 * How one actor sees its run's files. Under the Manager, `shared/` is a team's own space for its members and
 * the global one for standalone workers, and only the Manager sees the teams' spaces from outside.
 */
export class Scope {
  private readonly shared: string;
  private readonly hidden: string[];

  constructor(run: Run, snapshot: Snapshot, actor: Pick<Actor, 'kind' | 'team'>) {
    const scoped = run.team === MANAGER_TEAM && actor.kind !== 'manager';
    this.shared = scoped && actor.team !== MANAGER_TEAM ? sharedFolderOf(actor.team) : SHARED;
    this.hidden = scoped ? snapshot.teams.map(({ name }) => sharedFolderOf(name)) : [];
  }

  /** Undefined for a path that this actor cannot reach. */
  toRoot(path: string): string | undefined {
    if (within(path, SHARED)) return this.shared + path.slice(SHARED.length);
    return this.hidden.some((folder) => within(path, folder)) ? undefined : path;
  }

  fromRoot(path: string): string | undefined {
    if (within(path, this.shared)) return SHARED + path.slice(this.shared.length);
    return this.toRoot(path) === path ? path : undefined;
  }

  view(root: FileTree): FileTree {
    if (this.hidden.length === 0) return root;
    const at = <T>(path: string, read: (rootPath: string) => T) => {
      const rootPath = this.toRoot(path);
      return rootPath === undefined ? undefined : read(rootPath);
    };
    return {
      get: (path) => at(path, (rootPath) => root.get(rootPath)),
      isFolder: (path) => at(path, (rootPath) => root.isFolder(rootPath)) ?? false,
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
