import { randomUUID } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { isAlive } from '@convoke/host';
import { Settings } from '@convoke/platform';
import type { Files } from '@convoke/workspace';
import { Injectable, type OnApplicationBootstrap, type OnApplicationShutdown } from '@nestjs/common';
import { execa } from 'execa';
import { LRUCache } from 'lru-cache';
import { Folder } from './folder';

const MAX_IDLE_FOLDERS = 64;
const IDLE_MS = 30 * 60_000;

/** A command can leave folders that their owner may not enter. */
async function remove(path: string): Promise<void> {
  await execa('/bin/sh', ['-c', 'chmod -R u+rwX "$0"; rm -rf "$0"', path], { reject: false });
}

/** This runner's folders: one for each actor that has run a command lately. */
@Injectable()
export class Folders implements OnApplicationBootstrap, OnApplicationShutdown {
  private readonly parent: string;
  private readonly own: string;
  private readonly idle = new LRUCache<string, Folder>({
    max: MAX_IDLE_FOLDERS,
    ttl: IDLE_MS,
    ttlAutopurge: true,
    dispose: (folder, _, reason) => void (reason === 'delete' || remove(folder.path)),
  });

  constructor(settings: Settings) {
    this.parent = join(settings.home, 'folders', hostname());
    this.own = join(this.parent, `${process.pid}-${randomUUID()}`);
  }

  /** Clears up after runners that were killed. */
  async onApplicationBootstrap(): Promise<void> {
    for (const name of await readdir(this.parent).catch(() => [])) {
      if (!isAlive(Number.parseInt(name))) void remove(join(this.parent, name));
    }
  }

  async onApplicationShutdown(): Promise<void> {
    this.idle.clear();
    await remove(this.own);
  }

  /** Lends a folder that holds `files`. It is thrown away afterwards if it has no owner, or if the work broke off. */
  async use<T>(owner: string | null, files: Files, work: (folder: Folder) => Promise<T>): Promise<T> {
    const folder = (owner && this.idle.get(owner)) || new Folder(join(this.own, randomUUID()));
    if (owner) this.idle.delete(owner);
    let keep = false;
    try {
      await folder.show(files);
      const result = await work(folder);
      keep = true;
      return result;
    } finally {
      if (keep && owner) this.idle.set(owner, folder);
      else void remove(folder.path);
    }
  }
}
