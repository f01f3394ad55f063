import * as z from 'zod';

/** An agent made this path, so it counts toward the workspace's limit on files. */
const authored = z.boolean().optional();

export const fileEntrySchema = z.discriminatedUnion('type', [
  /** `blob` is a key in the blob store: the workspace's prefix, a slash and the content's SHA-256. */
  z.object({
    type: z.literal('blob'),
    blob: z.string(),
    size: z.number(),
    executable: z.boolean().optional(),
    /** Its permissions, unless they are 644, or 755 for an executable file. */
    mode: z.number().optional(),
    /** A task was to deliver it, so it is committed even if git ignores it. */
    deliverable: z.boolean().optional(),
    /** Its name in git, if it came from there. */
    oid: z.string().optional(),
    authored,
  }),
  z.object({ type: z.literal('link'), target: z.string(), authored }),
  /** A task's own small files are held in place, so that the board's rules can write them without I/O. */
  z.object({ type: z.literal('text'), text: z.string() }),
]);
export type FileEntry = z.infer<typeof fileEntrySchema>;

/** What a step did to one path; `null` means absent. */
export interface FileChange {
  path: string;
  before: FileEntry | null;
  after: FileEntry | null;
}

/** A path and what it now holds; `null` deletes it. */
export const fileWriteSchema = z.tuple([z.string(), fileEntrySchema.nullable()]);
export type FileWrite = z.infer<typeof fileWriteSchema>;
