import { changesOnly, listKind, recordKind, type Bus, type Stored } from '@convoke/bus';
import { runGitSchema, type Run, type Snapshot, type Team } from '@convoke/contracts';
import { z } from 'zod';
import { topActor } from '../actors/actors';
import { runs } from '../runs/runs';

/** The run's own files, which teammates' work is merged into. Every other worktree is named after its teammate. */
export const MAIN = '';
/** Where teammates' files lie in the run's workspace. Git tracks no such path, so none can clash. */
export const WORKTREES = '.git/worktrees';

/** A run's repository. */
const repositorySchema = () =>
  z.object({
    base: z.string(),
    /** The manifest of the base's files. */
    manifest: z.string(),
    /** Where its blobs go. */
    prefix: z.string(),
    /** The key of the blob that says what it was made from. Without one, that is `base` alone. */
    outline: z.string().optional(),
    /** The caller's commit. `base` differs from it by the work of the conversation's earlier runs. */
    origin: z.string().optional(),
    /** A human has approved all of that earlier work. */
    approved: z.boolean().optional(),
    /** The latest commit that the caller's repository is known to have. Without one, that is `base`. */
    known: z.string().optional(),
    /** What the human was told of it at the start. */
    notes: z.array(z.string()).optional(),
    /** The generation of each pack of that earlier work. They follow the source's among its `packs`. */
    carried: z.array(z.number()).optional(),
    /**
     * `bundle` and `patch` are keys of blobs. With `bundle_rest`, `bundle` is only a head, which so many carried packs and
     * one more follow: read it with `streamBundle`. `fault` says why some of the work is not delivered.
     */
    closed: runGitSchema
      .extend({
        bundle: z.string().nullable(),
        bundle_rest: z.object({ carried: z.number(), pack: z.string() }).optional(),
        patch: z.string().optional(),
        fault: z.string().nullable(),
      })
      .nullable(),
  });
export type Repository = Stored<typeof repositorySchema>;
export const repositories = recordKind('repository', {
  owner: 'worker-runner',
  schema: repositorySchema,
  exceptions: [
    {
      by: 'team-leader',
      may: 'open it again for a retry',
      when: (write) => write.after?.closed === null && changesOnly<Repository>('closed')(write),
    },
  ],
});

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
export const packs = listKind('packs', { owner: 'worker-runner', schema: () => z.string() });

const branchSchema = () =>
  z.object({
    worktree: z.string(),
    head: z.string(),
    /** `commit` holds conflict markers in `paths`, and was made on top of `before`. */
    conflict: z.object({ commit: z.string(), before: z.string(), paths: z.array(z.string()) }).nullable(),
  });
export type Branch = Stored<typeof branchSchema>;
export const branches = recordKind('branch', { owner: 'worker-runner', schema: branchSchema });
/** Commits that hold work which is on no branch any more. */
export const recoveries = listKind('recoveries', {
  owner: 'worker-runner',
  schema: () => z.object({ name: z.string(), commit: z.string() }),
});

/** The other branches and the stashes that one agent's commands have made. Any that is never merged gets a recovery ref. */
const sideRefsSchema = () =>
  z.object({
    owner: z.string(),
    refs: z.array(/* name, commit */ z.tuple([z.string(), z.string()])),
  });
export type SideRefs = Stored<typeof sideRefsSchema>;
export const sideRefs = recordKind('side-refs', { owner: 'worker-runner', schema: sideRefsSchema });

/** A teammate's name can have spaces, and a ref cannot. */
export const refNameOf = (name: string): string => name.replace(/[^\p{L}\p{M}\p{N}_-]+/gu, '-');

/** The commit that a human has approved for the user's repository. */
export const approvedCommits = recordKind('approved-commit', { owner: topActor, schema: () => z.string() });

/** How the reason begins of a run whose repository could not be opened. */
export const UNUSABLE_REPOSITORY = 'The repository cannot be used';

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
