import { on } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import {
  MAX_ATTACHED_BYTES,
  MAX_ATTACHMENT_BYTES,
  MAX_ATTACHMENTS,
  messageOf,
  Problem,
  type Attachment,
  type FileEntry,
} from '@convoke/contracts';
import {
  foldersAbove,
  megabytes,
  normalizePath,
  saveManifest,
  sha256,
  storeBytes,
  type BlobStore,
} from '@convoke/workspace';
import busboy from 'busboy';
import { MAX_JSON_BYTES } from '../http/bodies';

const PARALLEL_WRITES = 16;
const BASE64 = /^[\w+/\s-]*={0,2}\s*$/;

const invalid = (message: string) => new Problem('invalid', message);

/** The files that come with a request. They are stored before the request is acknowledged. */
export class Attachments {
  private readonly entries = new Map<string, FileEntry | undefined>();
  private readonly writing = new Set<Promise<unknown>>();
  private readonly byPart = new Map<string, Attachment>();
  private failure: Error | undefined;
  private bytes = 0;

  constructor(
    private readonly blobs: BlobStore,
    private readonly prefix: string,
  ) {}

  async addListed(listed: Attachment[]): Promise<void> {
    for (const attachment of listed) {
      const { path, content, encoding, link, part, executable } = attachment;
      if ([content, link, part].filter((each) => each !== undefined).length !== 1)
        throw invalid(`Attachment "${path}" needs exactly one of content, link and part.`);
      if (encoding === 'base64' && !BASE64.test(content ?? ''))
        throw invalid(`The content of "${path}" is not base64.`);
      if (part !== undefined) this.byPart.set(part, attachment);
      else if (link !== undefined) this.entries.set(this.claim(path), { type: 'link', target: link });
      else await this.add(path, Buffer.from(content ?? '', encoding ?? 'utf8'), executable);
    }
  }

  /** A part that no attachment names goes under its file name. */
  async addPart(part: string, filename: string, bytes: Buffer): Promise<void> {
    const listed = this.byPart.get(part);
    this.byPart.delete(part);
    await this.add(listed?.path ?? filename, bytes, listed?.executable);
  }

  /** Stores a repository's pack, and returns its key. */
  async addPack(bytes: Buffer): Promise<string> {
    if (bytes.length > MAX_ATTACHMENT_BYTES)
      throw new Problem('too_large', `A repository's files may pack to ${megabytes(MAX_ATTACHMENT_BYTES)}.`);
    const key = `${this.prefix}/${sha256(bytes)}`;
    await this.blobs.put(key, bytes);
    return key;
  }

  /** Returns the key of their manifest, or null if there are none. */
  async finish(): Promise<string | null> {
    await Promise.all(this.writing);
    if (this.failure) throw this.failure;
    for (const [part, { path }] of this.byPart)
      throw invalid(`Attachment "${path}" names the part "${part}", which the request lacks.`);
    for (const path of this.entries.keys()) {
      const file = [...foldersAbove(path)].find((folder) => this.entries.has(folder));
      if (file) throw invalid(`"${file}" is attached both as a file and as a folder.`);
    }
    return this.entries.size > 0
      ? saveManifest(this.blobs, this.prefix, this.entries as Map<string, FileEntry>)
      : null;
  }

  private claim(written: string): string {
    const path = normalizePath(written);
    if (path === '' || this.entries.has(path))
      throw invalid(
        `Each attachment needs a path of its own, and "${written}" is ${path ? 'used twice' : 'none'}.`,
      );
    if (this.entries.size >= MAX_ATTACHMENTS)
      throw new Problem('too_large', `A request may have ${MAX_ATTACHMENTS} attachments.`);
    this.entries.set(path, undefined);
    return path;
  }

  private async add(written: string, bytes: Buffer, executable = false): Promise<void> {
    const path = this.claim(written);
    if (bytes.length > MAX_ATTACHMENT_BYTES)
      throw new Problem(
        'too_large',
        `"${path}" is over the limit of ${megabytes(MAX_ATTACHMENT_BYTES)} for one attachment.`,
      );
    if ((this.bytes += bytes.length) > MAX_ATTACHED_BYTES)
      throw new Problem('too_large', `Attachments may total ${megabytes(MAX_ATTACHED_BYTES)}.`);
    const write = storeBytes(this.blobs, this.prefix, bytes, executable)
      .then(
        (entry) => this.entries.set(path, entry),
        (error: Error) => (this.failure ??= error),
      )
      .finally(() => this.writing.delete(write));
    this.writing.add(write);
    if (this.writing.size >= PARALLEL_WRITES) await Promise.race(this.writing);
  }
}

export type Part = { name: string; filename: string | undefined; bytes: Buffer };

/** Reads a multipart body one part at a time, so that memory does not grow with the upload. */
export async function* partsOf(request: IncomingMessage): AsyncGenerator<Part> {
  try {
    const parser = busboy({
      headers: request.headers,
      preservePath: true,
      defParamCharset: 'utf8',
      limits: { fieldSize: MAX_JSON_BYTES, fileSize: MAX_ATTACHMENT_BYTES + 1 },
    });
    parser.on('field', (name, value) => parser.emit('part', name, value));
    parser.on('file', (name, stream, { filename }) =>
      parser.emit(
        'part',
        name,
        stream.on('error', () => {}),
        filename,
      ),
    );
    request.once('error', (error) => parser.destroy(error)).pipe(parser);
    for await (const part of on(parser, 'part', { close: ['close'] })) {
      const [name, content, filename] = part as [string, string | Readable, string | undefined];
      yield {
        name,
        filename,
        bytes: typeof content === 'string' ? Buffer.from(content) : await buffer(content),
      };
    }
  } catch (error) {
    throw invalid(`The multipart body cannot be read: ${messageOf(error)}.`);
  } finally {
    request.unpipe().resume();
  }
}
