import { once } from 'node:events';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Bus } from '@convoke/bus';
import { Problem, type FileView, type Run } from '@convoke/contracts';
import { snapshots } from '@convoke/domain/runs';
import { repositories, runWorkspaces, streamBundle, Workspaces } from '@convoke/domain/workspaces';
import { Secrets } from '@convoke/platform';
import { maskedPatch } from '@convoke/secrets';
import { entrySha256, entrySize, isExecutable, streamEntry, type ByteRange } from '@convoke/workspace';
import { Controller, Get, Param, Query, Req, Res, UseInterceptors } from '@nestjs/common';
import type { Request, Response } from 'express';
import { z } from 'zod';
import { Access, TheRun } from '../access/access';
import { pageOfList, pageSchema } from '../http/paging';
import { DeletedFilesInterceptor } from './deleted-files.interceptor';
import { filesOfRun, patchOfRun } from './run-files';

/** An agent wrote it, so no browser may run it. */
const INERT = {
  'X-Content-Type-Options': 'nosniff',
  'Content-Security-Policy': "sandbox; default-src 'none'",
};

/** 0 is what the run began with. */
const versionSchema = z.object({ version: z.coerce.number().int().nonnegative().optional() });
const filesPageSchema = pageSchema.extend({
  limit: z.coerce.number().int().min(1).max(20_000).default(5000),
  ...versionSchema.shape,
});

/** The whole file answers a request for several ranges, or for a range of another version. */
function rangeIn(request: Request, size: number, tag: string): ByteRange | 'outside' | undefined {
  if ((request.get('if-range') ?? tag) !== tag) return undefined;
  const ranges = request.range(size, { combine: true });
  if (ranges === -1) return 'outside';
  return Array.isArray(ranges) && ranges.type === 'bytes' && ranges.length === 1 ? ranges[0] : undefined;
}

/** A failure before the first byte can still be answered with its cause, where `pipeline` would hang up. */
async function onceReadable(content: AsyncIterable<string | Buffer>): Promise<Readable> {
  const stream = Readable.from(content, { objectMode: false });
  const settled = new AbortController();
  const { signal } = settled;
  await Promise.race([once(stream, 'readable', { signal }), once(stream, 'end', { signal })]).finally(() =>
    settled.abort(),
  );
  return stream;
}

@Controller('v1/runs/:run')
@UseInterceptors(DeletedFilesInterceptor)
export class FilesController {
  constructor(
    private readonly bus: Bus,
    private readonly workspaces: Workspaces,
    private readonly secrets: Secrets,
  ) {}

  /** The run's branch and recovery refs, for `git fetch`. */
  @Get('bundle')
  @Access('viewer')
  async bundle(@TheRun() run: Run, @Res() response: Response) {
    const closed = (await this.bus.read.get(repositories(run.id)))?.closed;
    const bundle = closed && (await streamBundle(this.bus, run.id, closed));
    if (!bundle)
      throw new Problem(
        'not_found',
        `${run.id} has no branch: it had no repository, changed nothing, or has not ended.`,
      );
    await pipeline(bundle, response.attachment(`${run.id}.bundle`));
  }

  /** What the run has changed, for `git apply`. */
  @Get('diff')
  @Access('viewer')
  async diff(@TheRun() run: Run, @Res() response: Response) {
    this.secrets.learn((await this.bus.read.get(snapshots(run.id))) ?? { teams: [] });
    const patch = maskedPatch(await patchOfRun(this.bus, this.workspaces, run.id), (text) =>
      this.secrets.redact(text),
    );
    await pipeline(
      await onceReadable(patch),
      response.attachment(`${run.id}.diff`).type('text/x-diff').set(INERT),
    );
  }

  @Get('files')
  @Access('viewer')
  async list(
    @TheRun() run: Run,
    @Query({ schema: filesPageSchema }) { version, ...page }: z.infer<typeof filesPageSchema>,
  ) {
    const { items, next_cursor } = pageOfList(
      [...(await filesOfRun(this.workspaces, run.id, version)).tree.entries()],
      ([path]) => path,
      page,
    );
    const files = items.map(([path, entry]): FileView => ({
      path,
      size: entrySize(entry),
      sha256: entrySha256(entry),
      executable: isExecutable(entry),
      mode: entry.type === 'blob' ? entry.mode : undefined,
      link: entry.type === 'link' ? entry.target : null,
    }));
    const isFirstOfLatest = version === undefined && !page.cursor;
    const workspace = isFirstOfLatest ? await this.bus.read.get(runWorkspaces(run.id)) : undefined;
    const folders = workspace?.folders?.map(([path, mode]) => ({ path, mode }));
    return { files, folders: folders?.length ? folders : undefined, next_cursor };
  }

  @Get('files/*path')
  @Access('viewer')
  async read(
    @TheRun() run: Run,
    @Param('path') segments: string[],
    @Query({ schema: versionSchema }) { version }: z.infer<typeof versionSchema>,
    @Req() request: Request,
    @Res() response: Response,
  ) {
    const files = await filesOfRun(this.workspaces, run.id, version);
    const { path, entry } = files.find(segments.join('/'));
    const size = entrySize(entry);
    const tag = `"${entrySha256(entry)}"`;
    const range = rangeIn(request, size, tag);
    response.set({ 'Accept-Ranges': 'bytes', ETag: tag });
    if (range === 'outside') return void response.status(416).set('Content-Range', `bytes */${size}`).end();
    const content = await streamEntry(files.store, entry, range);
    if (range) response.status(206).set('Content-Range', `bytes ${range.start}-${range.end}/${size}`);
    response.attachment(path).set({ 'Content-Length': range ? range.end - range.start + 1 : size, ...INERT });
    await pipeline(content, response);
  }
}
