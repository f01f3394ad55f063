import { listKind, recordKind, type Bus } from '@convoke/bus';
import type { Run, RunGit, Snapshot, Team } from '@convoke/contracts';
import { runs } from '../runs/runs';

/** The run's own files, which teammates' work is merged into. Every other worktree is named after its teammate. */
export const MAIN = '';
/** Where teammates' files lie in the run's workspace. Git tracks no such path, so none can clash. */
export const WORKTREES = '.git/worktrees';

/** A run's repository. The worker-runner owns it, its branches and its packs. */
export interface Repository {
  base: string;
  /** The manifest of the base's files. */
  manifest: string;
  /** Where its blobs go. */
  prefix: string;
  /** The key of the blob that says what it was made from. Without one, that is `base` alone. */
  outline?: string;
  /** The caller's commit. `base` differs from it by the work of the conversation's earlier runs. */
  origin?: string;
  /** A human has approved all of that earlier work. */
  approved?: boolean;
  /** The latest commit that the caller's repository is known to have. Without one, that is `base`. */
  known?: string;
  /** What the human was told of it at the start. */
  notes?: string[];
  /** The generation of each pack of that earlier work. They follow the source's among its `packs`. */
  carried?: number[];
  /**
   * `bundle` and `patch` are keys of blobs. With `bundle_rest`, `bundle` is only a head, which so many carried packs and
   * one more follow: read it with `streamBundle`. `fault` says why some of the work is not delivered.
   */
  closed:
    | (RunGit & {
        bundle: string | null;
        bundle_rest?: { carried: number; pack: string };
        patch?: string;
        fault: string | null;
      })
    | null;
}
export const repositories = recordKind<Repository>('repository');

const MAX_RUNS_PASSED_OVER = 20;

/** The latest run with a repository, from `latest` back. Those in between failed before they had one. */
export async function lastRunOnRepository(bus: Bus, latest?: string | null): Promise<Run | undefined> {
  for (let id = latest, passed = 0; id && passed <= MAX_RUNS_PASSED_OVER; passed++) {
    const [run, repository] = await Promise.all([bus.read.get(runs(id)), bus.read.get(repositories(id))]);
    if (repository) return run;
    id = run?.previous;
  }
  return undefined;
}

/** The keys of the packs that hold its objects. Any runner can rebuild it from them. */
export const packs = listKind<string>('packs');

export interface Branch {
  worktree: string;
  head: string;
  /** `commit` holds conflict markers in `paths`, and was made on top of `before`. */
  conflict: { commit: string; before: string; paths: string[] } | null;
}
export const branches = recordKind<Branch>('branch');
/** Commits that hold work which is on no branch any more. */
export const recoveries = listKind<{ name: string; commit: string }>('recoveries');

/** The other branches and the stashes that one agent's commands have made. Any that is never merged gets a recovery ref. */
export interface SideRefs {
  owner: string;
  refs: [name: string, commit: string][];
}
export const sideRefs = recordKind<SideRefs>('side-refs');

/** A teammate's name can have spaces, and a ref cannot. */
export const refNameOf = (name: string): string => name.replace(/[^\p{L}\p{M}\p{N}_-]+/gu, '-');

/** The commit that a human has approved for the user's repository. */
export const approvedCommits = recordKind<string>('approved-commit');

export const branchNameOf = (run: string): string => `convoke/${run}`;
export const isFromTeam = ({ repository }: Snapshot): boolean =>
  repository !== undefined && 'from_team' in repository;
/** The team under whose terms a human must approve the run's branch, if there is one. */
export const teamThatGuardsGit = ({ teams, repository }: Snapshot): Team | undefined =>
  repository &&
  teams.find(
    (team, index) =>
      team.policies.require_approval_for_git_write ||
      (index === 0 && 'from_team' in repository && team.repository?.push),
  );

/** A spawned teammate. The team-leader owns these. */
export interface Teammate {
  name: string;
  team: string;
  /** The actor that spawned it. */
  lead: string;
  prompt: string;
  /** `removed` has no worktree any more. */
  status: 'starting' | 'active' | 'shut down' | 'removed';
  /** It takes one task at a time; the others wait in `queue`. */
  task: string | null;
  queue: string[];
  /** Its latest actor, whose history the next one goes on with. */
  actor: string | null;
  plan_required: boolean;
  /** The task in which it resolves a conflict. */
  resolving: string | null;
  /** How often a message has woken it. */
  wakes: number;
}
const teammateRecords = recordKind<Teammate>('teammate');
export const teammates = Object.assign((run: string, name = '') => teammateRecords(run, name.toLowerCase()), {
  kind: teammateRecords.kind,
});
