import * as z from 'zod';
import { namedRepositorySchema } from './named-repository';

const text = z.string();

const oid = text.regex(/^[0-9a-f]{40}$/);

export const MAX_TAGS = 200;

/** What a git pack holds besides objects: where to start, and the names that go with it. */
export const packedRepositorySchema = z.object({
  commit: oid,
  /** The ref that was asked for by name. A run that names another than the last one's starts afresh. */
  ref: text.min(1).max(200).optional(),
  /** `commit` holds uncommitted changes, so the caller's repository has only its parent. */
  uncommitted: z.boolean().optional(),
  tags: z
    .record(text.regex(/^[^\s\p{Cc}]{1,200}$/u), oid)
    .refine((tags) => Object.keys(tags).length <= MAX_TAGS, `may hold ${MAX_TAGS} tags`)
    .optional(),
  /** A tree of Git LFS files' content, each named by the id of its pointer. */
  lfs: oid.optional(),
});
export type PackedRepository = z.infer<typeof packedRepositorySchema>;

/** `pack` is a key in the blob store. */
const storedPackSchema = packedRepositorySchema.extend({ pack: text });
export type StoredPack = z.infer<typeof storedPackSchema>;

/** Where a run's repository comes from: its request, a place that the request or its team names, or its conversation's last run. */
export const repositorySourceSchema = z.union([
  storedPackSchema,
  /** `ref` takes the place of the team's. */
  z.object({ from_team: z.literal(true), ref: text.optional() }),
  z.object({ named: namedRepositorySchema }),
  z.object({ from_conversation: z.literal(true) }),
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
  /** The commit that the run began from: the caller's, or the tip of an earlier run's branch. */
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
  /** What to know before using the branch. */
  notes: z.array(text).optional(),
});
export type RunGit = z.infer<typeof runGitSchema>;
