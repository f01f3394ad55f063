import { Bus } from '@convoke/bus';
import type { AuditEntryView } from '@convoke/contracts';
import { AUDIT_INDEX, auditEntries } from '@convoke/domain/access';
import { Secrets } from '@convoke/platform';
import { Controller, Get, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access } from '../access/access';
import { pageOfIndex, pageSchema } from '../http/paging';

const filter = z.string().trim().toLowerCase().max(200).default('');
const querySchema = pageSchema.extend({ by: filter, action: filter, subject: filter });
type AuditQuery = z.infer<typeof querySchema>;

/** A filter is any part of its field. A subject is also found among the things that an entry changed. */
function fits({ by, action, subject, changes }: AuditEntryView, query: AuditQuery): boolean {
  const has = (text: string, part: string) => text.toLowerCase().includes(part);
  return (
    has(by, query.by) &&
    has(action, query.action) &&
    [subject, ...changes.map(({ name }) => name)].some((name) => has(name, query.subject))
  );
}

@Controller('v1/audit')
export class AuditController {
  constructor(
    private readonly bus: Bus,
    private readonly secrets: Secrets,
  ) {}

  @Get()
  @Access('admin')
  async list(@Query({ schema: querySchema }) query: AuditQuery) {
    const { items, next_cursor } = await pageOfIndex(this.bus, AUDIT_INDEX, query, async (space, id) => {
      const stored = await this.bus.read.get(auditEntries(space, id));
      const entry = stored && { id, ...stored, changes: stored.changes ?? [] };
      return entry && fits(entry, query) ? entry : undefined;
    });
    // A key can also stand in plain text, such as a goal, where only its value gives it away.
    return { entries: this.secrets.redactAll(items), next_cursor };
  }
}
