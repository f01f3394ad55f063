import { creates, recordKind, type Change, type Stored } from '@convoke/bus';
import { auditChangeSchema, EVENTS, SERVICES } from '@convoke/contracts';
import { z } from 'zod';
import { auditChangesOf, type Changed } from './audit-changes';

const auditEntrySchema = () =>
  EVENTS.audited.extend({
    at: z.string(),
    changes: z.array(auditChangeSchema).optional(),
    changes_left_out: z.number().optional(),
  });
export type AuditEntry = Stored<typeof auditEntrySchema>;

export const auditEntries = recordKind('audit', {
  owner: 'gateway',
  schema: auditEntrySchema,
  exceptions: [{ by: SERVICES, may: 'add an entry in the commit that it tells of', when: creates }],
});

/** Members are `<at> <space> <entry id>`. */
export const AUDIT_INDEX = 'audit';

/**
 * Records who decided or changed what, in the same commit as the thing itself. Whatever edits something passes it as
 * `changed`, whole: secrets are masked here. Only administrators read that, while `detail` also goes into the log.
 */
export function audit(
  change: Change,
  by: string,
  action: string,
  subject: string,
  detail: Record<string, unknown> = {},
  changed: Changed[] = [],
): void {
  const id = change.emit('audited', { by, action, subject, detail });
  change.put(auditEntries(change.space, id), {
    at: change.nowIso,
    by,
    action,
    subject,
    detail,
    ...(changed.length > 0 && auditChangesOf(changed)),
  });
  change.index(AUDIT_INDEX, `${change.nowIso} ${change.space} ${id}`);
}
