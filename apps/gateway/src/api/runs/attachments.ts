import {
  MAX_ATTACHED_BYTES,
  MAX_ATTACHMENT_BYTES,
  MAX_ATTACHMENTS,
  Problem,
  type Attachment,
  type FileEntry,
} from '@convoke/contracts';
import { MAX_PACK_BYTES } from '@convoke/git';
import {
  atMost,
  foldersAbove,
  megabytes,
  normalizePath,
  saveManifest,
  storeBytes,
  storeStream,
  wholeIfSmall,
  withPermissions,
  type BlobStore,
} from '@convoke/workspace';

const PARALLEL_WRITES = 16;
const BASE64 = /^[\w+/\s-]*={0,2}\s*$/;

type Content = AsyncIterable<Uint8Array> | Uint8Array[];

const invalid = (message: string) => new Problem('invalid', message);

/** The files that come with a request. They are stored before the request is acknowledged. */
export class Attachments {
  private readonly entries = new Map<string, FileEntry | undefined>();
  private readonly writing = new Set<Promise<unknown>>();
  private readonly modes = new Map<string, number>();
  private readonly byPart = new Map<string, Attachment>();
  private failure: Error | undefined;
  private bytes = 0;

  constructor(
    private readonly blobs: BlobStore,
    private readonly prefix: string,
  ) {}

  async addListed(listed: Attachment[]): Promise<void> {
    for (const attachment of listed) {
      const { path, content, encoding, link, part, executable, mode } = attachment;
      if (mode !== undefined) this.modes.set(normalizePath(path), mode);
      if ([content, link, part].filter((each) => each !== undefined).length !== 1)
        throw invalid(`Attachment "${path}" needs exactly one of content, link and part.`);
      if (encoding === 'base64' && !BASE64.test(content ?? ''))
        throw invalid(`The content of "${path}" is not base64.`);
      if (part !== undefined && this.byPart.has(part))
        throw invalid(`Two attachments name the part "${part}". Send one part for each.`);
      if (part !== undefined) this.byPart.set(part, attachment);
      else if (link !== undefined) this.entries.set(this.claim(path), { type: 'link', target: link });
      else await this.add(path, [Buffer.from(content ?? '', encoding ?? 'utf8')], executable);
    }
  }

  /** A part that no attachment names goes under its file name. */
  async addPart(part: string, filename: string, content: Content): Promise<void> {
    const listed = this.byPart.get(part);
    this.byPart.delete(part);
    await this.add(listed?.path ?? filename, content, listed?.executable);
  }

  /** Stores a repository's pack, and returns its key. */
  async addPack(content: AsyncIterable<Uint8Array>): Promise<string> {
    const pack = atMost(content, MAX_PACK_BYTES, "The repository's pack");
    return (await storeStream(this.blobs, this.prefix, pack)).blob;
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
    for (const [path, mode] of this.modes) {
      const entry = this.entries.get(path);
      if (entry) this.entries.set(path, withPermissions(entry, mode));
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

  /** A file that cannot be read is left out. One that the store does not take fails `finish` too. */
  private async add(written: string, content: Content, executable = false): Promise<void> {
    const path = this.claim(written);
    const bytesBefore = this.bytes;
    try {
      const peeked = await wholeIfSmall(this.counted(path, content));
      if (Buffer.isBuffer(peeked)) await this.storeMeanwhile(path, peeked, executable);
      else this.entries.set(path, await storeStream(this.blobs, this.prefix, peeked, executable));
    } catch (error) {
      this.entries.delete(path);
      this.bytes = bytesBefore;
      if (error instanceof Problem && error.kind === 'unavailable') this.failure ??= error;
      throw error;
    }
  }

  private async *counted(path: string, content: Content): AsyncGenerator<Uint8Array> {
    let size = 0;
    for await (const chunk of content) {
      if ((size += chunk.length) > MAX_ATTACHMENT_BYTES)
        throw new Problem(
          'too_large',
          `"${path}" is over the limit of ${megabytes(MAX_ATTACHMENT_BYTES)} for one attachment. Split it, or leave it out.`,
        );
      if ((this.bytes += chunk.length) > MAX_ATTACHED_BYTES)
        throw new Problem(
          'too_large',
          `Attachments may total ${megabytes(MAX_ATTACHED_BYTES)}, and "${path}" passes that. Send fewer.`,
        );
      yield chunk;
    }
  }

  /** Small files are written side by side, while the next ones are read. */
  private async storeMeanwhile(path: string, bytes: Buffer, executable: boolean): Promise<void> {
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
