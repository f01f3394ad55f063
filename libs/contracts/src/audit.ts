import * as z from 'zod';

const text = z.string();
const fields = z.record(text, z.unknown());

/** What stands in the audit trail where a secret was, and where another has taken its place. */
export const AUDITED_SECRET = '(secret)';
export const AUDITED_NEW_SECRET = '(secret, changed)';

/** One thing that an action changed. `before` and `after` hold only the fields that differ, by their dotted paths. */
export const auditChangeSchema = z.object({
  kind: text,
  name: text,
  /** Null for a thing that was created. */
  before: fields.nullable(),
  /** Null for a thing that was deleted. */
  after: fields.nullable(),
  /** How many more fields differ, for which the entry had no room. */
  fields_left_out: z.number().optional(),
});
export type AuditChange = z.infer<typeof auditChangeSchema>;

export const auditEntrySchema = z.object({
  id: text,
  at: text,
  by: text,
  action: text,
  subject: text,
  detail: fields,
  /** Empty for a decision, and in entries that an earlier release wrote. */
  changes: z.array(auditChangeSchema),
  changes_left_out: z.number().optional(),
});
export type AuditEntryView = z.infer<typeof auditEntrySchema>;

/** The fields of a change, each with its two values. */
export const fieldsOfChange = ({ before, after }: AuditChange) =>
  Object.keys({ ...before, ...after }).map((field) => ({
    field,
    before: before?.[field],
    after: after?.[field],
  }));

export const outcomeOfChange = ({ before, after }: AuditChange) =>
  !before ? 'created' : !after ? 'deleted' : 'changed';
