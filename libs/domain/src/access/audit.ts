import { changesOnly, creates, recordKind, type Bus, type Change, type Stored } from '@convoke/bus';
import { auditChangeSchema, EVENTS, SERVICES } from '@convoke/contracts';
import { z } from 'zod';
import { auditChangesOf, type Changed } from './audit-changes';

const auditEntrySchema = () =>
  EVENTS.audited.extend({
    /** An earlier release kept it only in the record's name. */
    id: z.string().optional(),
    at: z.string(),
    changes: z.array(auditChangeSchema).optional(),
    changes_left_out: z.number().optional(),
  });
export type AuditEntry = Stored<typeof auditEntrySchema>;

export const auditEntries = recordKind('audit', {
  owner: 'gateway',
  schema: auditEntrySchema,
  exceptions: [
    { by: SERVICES, may: 'add an entry in the commit that it tells of', when: creates },
    { by: 'manager', may: 'erase the memories of a deleted run', when: changesOnly('changes') },
  ],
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
    id,
    at: change.nowIso,
    by,
    action,
    subject,
    detail,
    ...(changed.length > 0 && auditChangesOf(changed)),
  });
  change.index(AUDIT_INDEX, `${change.nowIso} ${change.space} ${id}`);
}

/** A memory's text belongs to its conversation. Who corrected or deleted it stays on record. */
export async function eraseAuditedMemories(bus: Bus, space: string, run: string): Promise<void> {
  for (const entry of await bus.read.all(auditEntries, space)) {
    const { id, subject, changes } = entry;
    if (id && subject === run && changes?.some(({ kind }) => kind === 'memory'))
      await bus.transact(space, (change) => change.put(auditEntries(space, id), { ...entry, changes: [] }));
  }
}
