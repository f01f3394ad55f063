import { Bus } from '@convoke/bus';
import { AUDIT_INDEX, auditEntries } from '@convoke/domain/access';
import { Controller, Get, Query } from '@nestjs/common';
import { pageOfIndex, pageSchema, type Page } from '../http/paging';
import { Access } from './access';

@Controller('v1/audit')
export class AuditController {
  constructor(private readonly bus: Bus) {}

  @Get()
  @Access('admin')
  async list(@Query({ schema: pageSchema }) page: Page) {
    const { items, next_cursor } = await pageOfIndex(this.bus, AUDIT_INDEX, page, (space, id) =>
      this.bus.read.get(auditEntries(space, id)),
    );
    return { entries: items, next_cursor };
  }
}
