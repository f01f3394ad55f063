import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, rmSync, type Stats } from 'node:fs';
import { chmod, lchown, lstat, mkdir, readdir, readFile, readlink } from 'node:fs/promises';
import { rename, rm, rmdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { foldersAbove, normalizePath } from '@convoke/workspace';

/** What a path holds: a file's SHA-256, `-> target` for a link, or one of these. */
export type Content = string;
export const ABSENT = '';
const OTHER = 'a folder or a device';

export interface Found {
  content: Content;
  stats?: Stats;
  /** A file or a link stands where one of its folders should. */
  isBlocked?: boolean;
}

export type Written =
  | { link: string }
  /** Without `exact`, the umask applies to the mode. */
  | { bytes: Uint8Array | AsyncIterable<Uint8Array>; mode: number; exact: boolean };

const isSameFile = (a?: Stats, b?: Stats) =>
  a?.ino === b?.ino && a?.ctimeMs === b?.ctimeMs && a?.size === b?.size;

/** The user's folder that `--out` names. Nothing in it is read, written or removed through a link. */
export class OutFolder {
  private readonly drafts = new Set<string>();

  constructor(readonly root: string) {}

  async look(path: string): Promise<Found> {
    for (const folder of foldersAbove(path)) {
      const above = await this.stat(folder);
      if (!above?.isDirectory()) return { content: ABSENT, isBlocked: above !== undefined };
    }
    const stats = await this.stat(path);
    if (!stats) return { content: ABSENT };
    if (stats.isSymbolicLink()) return { content: `-> ${await readlink(this.at(path))}`, stats };
    if (!stats.isFile()) return (await this.isHollow(path)) ? { content: ABSENT } : { content: OTHER, stats };
    const hash = createHash('sha256');
    for await (const chunk of createReadStream(this.at(path))) hash.update(chunk as Buffer);
    return { content: hash.digest('hex'), stats };
  }

  async has(path: string): Promise<boolean> {
    return (await this.stat(path)) !== undefined;
  }

  read(path: string): Promise<Buffer> {
    return readFile(this.at(path));
  }

  chmod(path: string, mode: number): Promise<void> {
    return chmod(this.at(path), mode);
  }

  /** Puts a whole file in the place of what was `found`. Returns false, and does nothing, if that has changed since. */
  async replace(path: string, found: Found, written: Written): Promise<boolean> {
    const real = this.at(path);
    const draft = join(dirname(real), `.convoke-${randomUUID()}`);
    await mkdir(dirname(real), { recursive: true });
    this.drafts.add(draft);
    let isPlaced = false;
    try {
      if ('link' in written) await symlink(written.link, draft);
      else {
        await writeFile(draft, written.bytes, {
          flag: 'wx',
          mode: written.mode,
          flush: Boolean(found.stats),
        });
        if (written.exact) await chmod(draft, written.mode);
      }
      // Only root may, and only root needs to.
      if (found.stats) await lchown(draft, found.stats.uid, found.stats.gid).catch(() => {});
      if (await this.isHollow(path)) await rm(real, { recursive: true });
      if (!isSameFile(found.stats, await this.stat(path))) return false;
      await rename(draft, real);
      return (isPlaced = true);
    } finally {
      if (!isPlaced) await rm(draft, { force: true });
      this.drafts.delete(draft);
    }
  }

  /** For a process that ends in the middle of a file. */
  removeDrafts(): void {
    for (const draft of this.drafts) rmSync(draft, { force: true });
  }

  /** Undefined if there is no folder at this path. */
  async modeOfFolder(path: string): Promise<number | undefined> {
    for (const folder of foldersAbove(path)) if (!(await this.stat(folder))?.isDirectory()) return undefined;
    const stats = await this.stat(path);
    return stats?.isDirectory() ? stats.mode & 0o7777 : undefined;
  }

  /** Returns false if something else stands there. Without a mode, the umask decides. */
  async makeFolder(path: string, mode?: number): Promise<boolean> {
    const { content, isBlocked } = await this.look(path);
    if (content !== ABSENT || isBlocked) return false;
    await mkdir(this.at(path), { recursive: true });
    if (mode !== undefined) await this.chmod(path, mode);
    return true;
  }

  /** Folders that this leaves empty go too, but for those that are `kept`. */
  async remove(path: string, kept: ReadonlySet<string>): Promise<void> {
    await rm(this.at(path));
    for (const folder of [...foldersAbove(path)].reverse()) {
      if (kept.has(folder)) return;
      const isGone = await rmdir(this.at(folder)).then(
        () => true,
        () => false,
      );
      if (!isGone) return;
    }
  }

  /** Whether it is a folder with no file in it, at any depth. */
  private async isHollow(path: string): Promise<boolean> {
    if (!(await this.stat(path))?.isDirectory()) return false;
    for (const name of await readdir(this.at(path)))
      if (!(await this.isHollow(`${path}/${name}`))) return false;
    return true;
  }

  private stat(path: string): Promise<Stats | undefined> {
    return lstat(this.at(path)).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
      return undefined;
    });
  }

  private at(path: string): string {
    return join(this.root, normalizePath(path));
  }
}
