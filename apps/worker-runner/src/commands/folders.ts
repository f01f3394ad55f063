import { randomUUID } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import type { FileEntry, HeldSkill } from '@convoke/contracts';
import { isAlive } from '@convoke/host';
import { Settings } from '@convoke/platform';
import { Files, loadManifest, treeOf, type BlobStore } from '@convoke/workspace';
import { Injectable, type OnApplicationBootstrap, type OnApplicationShutdown } from '@nestjs/common';
import { execa } from 'execa';
import { LRUCache } from 'lru-cache';
import { Folder } from './folder';

const MAX_IDLE_FOLDERS = 64;
const IDLE_MS = 30 * 60_000;

/** A command can leave folders that their owner may not enter. */
export async function removeFolder(path: string): Promise<void> {
  await execa('/bin/sh', ['-c', '[ -L "$0" ] || chmod -R u+rwX "$0"; rm -rf "$0"', path], { reject: false });
}

/** This runner's folders: one for each actor that has run a command lately. */
@Injectable()
export class Folders implements OnApplicationBootstrap, OnApplicationShutdown {
  private readonly parent: string;
  /** This process's alone. It goes when the process does. */
  readonly own: string;
  private readonly skills = new Map<string, Promise<string>>();
  private readonly idle = new LRUCache<string, Folder>({
    max: MAX_IDLE_FOLDERS,
    ttl: IDLE_MS,
    ttlAutopurge: true,
    dispose: (folder, _, reason) => void (reason === 'delete' || removeFolder(folder.path)),
  });

  constructor(settings: Settings) {
    this.parent = join(settings.home, 'folders', hostname());
    this.own = join(this.parent, `${process.pid}-${randomUUID()}`);
  }

  /** Clears up after runners that were killed. */
  async onApplicationBootstrap(): Promise<void> {
    for (const name of await readdir(this.parent).catch(() => [])) {
      if (!isAlive(Number.parseInt(name))) void removeFolder(join(this.parent, name));
    }
  }

  async onApplicationShutdown(): Promise<void> {
    this.idle.clear();
    await removeFolder(this.own);
  }

  /** A folder that holds each of these skills under its name. */
  ofSkills(skills: HeldSkill[], store: BlobStore): Promise<string> {
    const key = skills.map(({ manifest }) => manifest).join();
    const write = async () => {
      const entries = new Map<string, FileEntry>();
      for (const { name, manifest } of skills)
        for (const [path, entry] of await loadManifest(store, manifest))
          entries.set(`${name}/${path}`, entry);
      const folder = new Folder(join(this.own, randomUUID()));
      await folder.show(new Files({ tree: treeOf(entries), version: 0, store, prefix: '', maxFileBytes: 0 }));
      return folder.path;
    };
    const written = this.skills.get(key) ?? write();
    this.skills.set(key, written);
    written.catch(() => this.skills.delete(key));
    return written;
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
      else void removeFolder(folder.path);
    }
  }
}
