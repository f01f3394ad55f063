import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Bus } from '@convoke/bus';
import { fullDisk, roomIn } from '@convoke/host';

const RESERVE = 'reserve';
/** Shares of the room below which a disk counts as full. */
const RESERVE_SHARE = 1 / 4;
const RELEASE_SHARE = 1 / 4;
const READ_ONLY_SHARE = 1 / 32;

/**
 * A Redis that syncs every write exits when one fails. Wanting a replica that it lacks, it refuses all writes and
 * still answers reads. It then acknowledges nothing, so it need not sync, and survives a failed write of an expiry.
 */
const READ_ONLY = ['min-replicas-to-write', '1', 'appendfsync', 'everysec'];
const WRITABLE = ['appendfsync', 'always', 'min-replicas-to-write', '0'];

/**
 * Keeps the home's Redis up on a full disk. A file holds some room back, and is deleted when the disk fills, so
 * that steps under way are recorded and chats are answered. If that room goes too, Redis is read-only meanwhile.
 */
export class DiskGuard {
  private isReadOnly = false;
  private wasFull = false;

  constructor(
    private readonly folder: string,
    private readonly say: (news: string) => void,
  ) {}

  /** The lines of configuration with which Redis is to start. */
  configuration(): string[] {
    this.isReadOnly = this.mustBeReadOnly();
    return this.isReadOnly ? [READ_ONLY.slice(0, 2).join(' '), READ_ONLY.slice(2).join(' ')] : [];
  }

  async look(redis: Bus['redis']): Promise<void> {
    const readOnly = this.mustBeReadOnly();
    if (readOnly !== this.isReadOnly) await redis.call('CONFIG', 'SET', ...(readOnly ? READ_ONLY : WRITABLE));
    this.isReadOnly = readOnly;
    const full = fullDisk(this.folder);
    if (Boolean(full) !== this.wasFull)
      this.say(full ? `${full} Until then, runs wait and no new one is taken.` : 'The disk has room again.');
    this.wasFull = Boolean(full);
    this.fillReserve();
  }

  releaseReserve(): void {
    rmSync(join(this.folder, RESERVE), { force: true });
  }

  /** Releases the reserve first, if it is needed. */
  private mustBeReadOnly(): boolean {
    const { freeBytes, lowBytes } = roomIn(this.folder);
    if (freeBytes >= RELEASE_SHARE * lowBytes) return false;
    this.releaseReserve();
    return roomIn(this.folder).freeBytes < (this.isReadOnly ? 2 : 1) * READ_ONLY_SHARE * lowBytes;
  }

  private fillReserve(): void {
    const path = join(this.folder, RESERVE);
    const { freeBytes, lowBytes } = roomIn(this.folder);
    if (freeBytes < 2 * lowBytes || existsSync(path)) return;
    try {
      // Random, since a file system may compress zeros to nothing.
      writeFileSync(path, randomBytes(Math.ceil(RESERVE_SHARE * lowBytes)));
    } catch {
      this.releaseReserve();
    }
  }
}
