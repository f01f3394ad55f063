import * as z from 'zod';

export const MAX_REVIEW_COMMENTS = 200;
export const MAX_COMMENT_CHARS = 10_000;
export const MAX_SUMMARY_CHARS = 20_000;
export const MAX_DIFF_LINES = 5000;
export const MAX_DIFF_LINE_CHARS = 5000;

const count = z.number().int().nonnegative();
const lineCountsSchema = z.object({ added: count, deleted: count });
export type LineCounts = z.infer<typeof lineCountsSchema>;

const sideSchema = z.object({
  path: z.string(),
  size: z.number(),
  sha256: z.string().nullable(),
  executable: z.boolean(),
  link: z.string().nullable(),
});

export const changeViewSchema = z.object({
  /** Where the file is now, or where it was if it is deleted. */
  path: z.string(),
  status: z.enum(['added', 'changed', 'deleted', 'renamed']),
  before: sideSchema.nullable(),
  after: sideSchema.nullable(),
  /** Only if asked for. Null for a file that is not compared by line. */
  lines: lineCountsSchema.nullable().optional(),
});
export type ChangeView = z.infer<typeof changeViewSchema>;

const hunkSchema = z.object({
  old_start: count,
  new_start: count,
  /** As in a unified diff: each begins with a space, `+`, `-` or `\`. */
  lines: z.array(z.string()),
});
export type DiffHunk = z.infer<typeof hunkSchema>;

export const fileDiffSchema = changeViewSchema.extend({
  lines: lineCountsSchema.nullable(),
  hunks: z.array(hunkSchema),
  /** Lines, or the ends of long ones, are left out. */
  truncated: z.boolean(),
});
export type FileDiff = z.infer<typeof fileDiffSchema>;

const commentSchema = z.strictObject({
  path: z.string().min(1).max(1024),
  /** `old` is for a line that the run removed, numbered as it was. */
  side: z.enum(['old', 'new']).default('new'),
  line: z.number().int().min(1),
  /** The line as the reviewer saw it, which may have moved since. */
  quote: z.string().max(MAX_DIFF_LINE_CHARS),
  text: z.string().max(MAX_COMMENT_CHARS).regex(/\S/, 'must not be blank'),
});
export type ReviewComment = z.infer<typeof commentSchema>;

export const reviewSchema = z
  .strictObject({
    summary: z.string().trim().max(MAX_SUMMARY_CHARS).default(''),
    comments: z.array(commentSchema).max(MAX_REVIEW_COMMENTS).default([]),
  })
  .refine(({ summary, comments }) => summary !== '' || comments.length > 0, {
    path: ['summary'],
    error: 'Write a summary, or comment on a line first.',
  });
export type Review = z.infer<typeof reviewSchema>;
