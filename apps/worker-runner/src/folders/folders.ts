import { randomUUID } from 'node:crypto';
import { mkdir, readdir, symlink, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import type { HeldSkill } from '@convoke/contracts';
import { isAlive } from '@convoke/host';
import { Settings } from '@convoke/platform';
import { removeFolder } from '@convoke/sandbox';
import { isExecutable, loadManifest, normalizePath, readEntry, type BlobStore } from '@convoke/workspace';
import { Injectable, type OnApplicationBootstrap, type OnApplicationShutdown } from '@nestjs/common';

/** This runner's place on the disk. */
@Injectable()
export class Folders implements OnApplicationBootstrap, OnApplicationShutdown {
  private readonly parent: string;
  /** This process's alone. It goes when the process does. */
  readonly own: string;
  private readonly skills = new Map<string, Promise<string>>();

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
    await removeFolder(this.own);
  }

  /** A path at which there is nothing yet. */
  fresh(): string {
    return join(this.own, randomUUID());
  }

  /** A folder that holds each of these skills under its name. */
  ofSkills(skills: HeldSkill[], store: BlobStore): Promise<string> {
    const key = skills.map(({ manifest }) => manifest).join();
    const written = this.skills.get(key) ?? writeSkills(this.fresh(), skills, store);
    this.skills.set(key, written);
    written.catch(() => this.skills.delete(key));
    return written;
  }
}

async function writeSkills(folder: string, skills: HeldSkill[], store: BlobStore): Promise<string> {
  const manifests = await Promise.all(skills.map(({ manifest }) => loadManifest(store, manifest)));
  const files = skills.flatMap(({ name }, index) =>
    [...(manifests[index] ?? [])].map(([path, entry]) => ({
      path: join(folder, normalizePath(`${name}/${path}`)),
      entry,
    })),
  );
  await mkdir(folder, { recursive: true, mode: 0o700 });
  // Every folder comes first, so that nothing is written through a link.
  for (const { path } of files) await mkdir(dirname(path), { recursive: true });
  for (const { path, entry } of files) {
    if (entry.type === 'link') await symlink(entry.target, path);
    else
      await writeFile(path, await readEntry(store, entry), {
        flag: 'wx',
        mode: isExecutable(entry) ? 0o755 : 0o644,
      });
  }
  return folder;
}
