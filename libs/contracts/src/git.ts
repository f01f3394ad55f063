import { z } from 'zod';

const text = z.string();

/** Where a run's repository comes from: a pack that came with the request, or the place that its team names. */
export const repositorySourceSchema = z.union([
  z.object({ pack: text, commit: text }),
  z.object({ from_team: z.literal(true) }),
]);

export const mergeStrategySchema = z.enum(['manual', 'theirs', 'ours', 'auto']);
export type MergeStrategy = z.infer<typeof mergeStrategySchema>;

/** Git work that a runner does for an actor that is not its own. */
export const gitJobSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('fork'), worktree: text }),
  z.object({ type: z.literal('merge'), worktrees: z.array(text), strategy: mergeStrategySchema }),
  z.object({ type: z.literal('abort'), worktrees: z.array(text) }),
  z.object({ type: z.literal('remove'), worktrees: z.array(text), force: z.boolean() }),
  /** Commits the run's files, for a human to approve. */
  z.object({ type: z.literal('propose') }),
]);
export type GitJob = z.infer<typeof gitJobSchema>;

export const gitResultSchema = z.object({
  output: text,
  failed: z.boolean().optional(),
  /** A merge stopped here, and left these files to be resolved in that worktree. `other` is the run's side. */
  conflict: z.object({ worktree: text, paths: z.array(text), other: text }).optional(),
});
export type GitResult = z.infer<typeof gitResultSchema>;

/** What a run leaves for its repository. */
export const runGitSchema = z.object({
  base: text,
  /** The tip of the run's branch; null if nothing changed. */
  commit: text.nullable(),
  /** `git diff --stat` */
  summary: text,
  /** Every ref in the run's bundle: its branch, and recovery refs for work that was not merged. */
  refs: z.array(text),
  /** Those that may be written to the repository without asking anyone again. */
  cleared: z.array(text),
  pushed: z.boolean(),
});
export type RunGit = z.infer<typeof runGitSchema>;
