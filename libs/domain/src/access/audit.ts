import { creates, recordKind, type Change, type Stored } from '@convoke/bus';
import { EVENTS, SERVICES } from '@convoke/contracts';
import { z } from 'zod';

const auditEntrySchema = () => EVENTS.audited.extend({ at: z.string() });
export type AuditEntry = Stored<typeof auditEntrySchema>;

export const auditEntries = recordKind('audit', {
  owner: 'gateway',
  schema: auditEntrySchema,
  exceptions: [{ by: SERVICES, may: 'add an entry in the commit that it tells of', when: creates }],
});

/** Members are `<at> <space> <entry id>`. */
export const AUDIT_INDEX = 'audit';

/** Records who decided or changed what, in the same commit as the thing itself. */
export function audit(
  change: Change,
  by: string,
  action: string,
  subject: string,
  detail: Record<string, unknown> = {},
): void {
  const id = change.emit('audited', { by, action, subject, detail });
  change.put(auditEntries(change.space, id), { at: change.nowIso, by, action, subject, detail });
  change.index(AUDIT_INDEX, `${change.nowIso} ${change.space} ${id}`);
}
