import { pipeline } from 'node:stream/promises';
import type { FileView, Run } from '@convoke/contracts';
import { Workspaces } from '@convoke/state';
import { entrySha256, entrySize, Files, isExecutable } from '@convoke/workspace';
import { Controller, Get, Param, Query, Res } from '@nestjs/common';
import type { Response } from 'express';
import { z } from 'zod';
import { Access, TheRun } from '../access/access';
import { pageOfList, pageSchema, type Page } from '../http/paging';

const filesPageSchema = pageSchema.extend({
  limit: z.coerce.number().int().min(1).max(20_000).default(5000),
});

@Controller('v1/runs/:run/files')
export class FilesController {
  constructor(private readonly workspaces: Workspaces) {}

  @Get()
  @Access('viewer')
  async list(@TheRun() run: Run, @Query({ schema: filesPageSchema }) page: Page) {
    const { items, next_cursor } = pageOfList(
      [...(await this.filesOf(run)).tree.entries()],
      ([path]) => path,
      page,
    );
    const files = items.map(([path, entry]): FileView => ({
      path,
      size: entrySize(entry),
      sha256: entrySha256(entry),
      executable: isExecutable(entry),
      link: entry.type === 'link' ? entry.target : null,
    }));
    return { files, next_cursor };
  }

  @Get('*path')
  @Access('viewer')
  async read(@TheRun() run: Run, @Param('path') segments: string[], @Res() response: Response) {
    const files = await this.filesOf(run);
    const { path, entry } = files.find(segments.join('/'));
    const content = entry.type === 'blob' ? await files.store.stream(entry.blob) : [await files.read(entry)];
    // An agent wrote it, so no browser may run it.
    response.attachment(path).set({
      'Content-Length': entrySize(entry),
      'X-Content-Type-Options': 'nosniff',
      'Content-Security-Policy': "sandbox; default-src 'none'",
    });
    await pipeline(content, response);
  }

  private async filesOf(run: Run): Promise<Files> {
    const history = await this.workspaces.open(run.id);
    return new Files({
      tree: history.at(history.version),
      version: history.version,
      store: this.workspaces.blobs,
      prefix: '',
      maxFileBytes: 0,
    });
  }
}
