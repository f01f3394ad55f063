import * as z from 'zod';
import { runViewSchema } from './api';
import { approvalSchema } from './approval';

/** Trouble that often passes by itself is nobody's business until it has lasted this long. */
export const INBOX_GRACE_MS = 3000;

const item = z.object({
  /** The same for as long as it waits. A run that fails or waits again has a new one. */
  id: z.string(),
  /** Null for a pause. */
  since: z.iso.datetime().nullable(),
});

export const inboxItemSchema = z.discriminatedUnion('kind', [
  item.extend({
    kind: z.enum(['approval', 'question']),
    approval: approvalSchema,
    /** The start of its run's request. Null for an approver who may not see the run. */
    request: z.string().nullable(),
  }),
  item.extend({ kind: z.enum(['waiting', 'failed']), run: runViewSchema }),
]);
export type InboxItem = z.infer<typeof inboxItemSchema>;

export const inboxSchema = z.object({
  items: z.array(inboxItemSchema),
  /** Older items are left out, and come in as these leave. */
  more: z.boolean(),
});
export type Inbox = z.infer<typeof inboxSchema>;

/** `until` is the `since` of the latest failure that was seen, so that one that came after it stays. */
export const dismissAllSchema = z.strictObject({ until: z.iso.datetime() });
