import { recordKind, type Change } from '@convoke/bus';
import type { EventData } from '@convoke/contracts';

export type AuditEntry = EventData<'audited'> & { at: string };

export const auditEntries = recordKind<AuditEntry>('audit');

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
