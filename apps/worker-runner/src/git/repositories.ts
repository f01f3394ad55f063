import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Bus, Change } from '@convoke/bus';
import { removeFolder } from '@convoke/sandbox';
import { packs, repositories, Workspaces, type Repository } from '@convoke/domain/workspaces';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { Folders } from '../folders/folders';
import { Objects } from './objects';
import type { Outline } from './outline';
import { RunRepository } from './run-repository';

const MAX_CACHED = 256;
const IDLE_MS = 60 * 60_000;

interface Cached {
  objects: Objects;
  packs: number;
  arranged: boolean;
  inOrder: ReturnType<typeof pLimit>;
}

/** A run's opening can be tried twice, with different results of which only one is recorded. */
const keyOf = (run: string, { base, outline }: Repository) => `${run} ${base} ${outline}`;

/** This runner's copies of runs' repositories. Each is a cache of the run's packs. */
@Injectable()
export class Repositories {
  private readonly cache = new LRUCache<string, Cached>({
    max: MAX_CACHED,
    ttl: IDLE_MS,
    updateAgeOnGet: true,
    ttlAutopurge: true,
    dispose: ({ objects }) => void removeFolder(objects.folder),
  });

  constructor(
    private readonly bus: Bus,
    private readonly workspaces: Workspaces,
    private readonly folders: Folders,
  ) {}

  /** `fence` guards every change that is made through it. */
  async open(run: string, fence: (change: Change) => void): Promise<RunRepository> {
    const record = await this.bus.read.get(repositories(run));
    if (!record) throw new Error(`${run} has no repository`);
    const cached = this.cache.get(keyOf(run, record)) ?? {
      objects: this.scratch(record.prefix),
      packs: 0,
      arranged: false,
      inOrder: pLimit(1),
    };
    this.cache.set(keyOf(run, record), cached);
    const catchUp = () =>
      cached.inOrder(async () => {
        if (cached.packs === 0) await cached.objects.create();
        for (const key of await this.bus.read.items(packs(run), cached.packs)) {
          await cached.objects.addPack(await this.workspaces.blobs.stream(key));
          cached.packs++;
        }
        if (cached.arranged) return;
        await cached.objects.arrange(record.base, await this.outlineOf(run, record));
        cached.arranged = true;
      });
    return new RunRepository({
      run,
      record,
      objects: cached.objects,
      bus: this.bus,
      workspaces: this.workspaces,
      catchUp,
      fence,
    });
  }

  /** Keeps the copy in which a run's repository was made, with its first packs. Returns false if one is here already. */
  adopt(run: string, record: Repository, objects: Objects, packs: number): boolean {
    if (this.cache.has(keyOf(run, record))) return false;
    this.cache.set(keyOf(run, record), { objects, packs, arranged: true, inOrder: pLimit(1) });
    return true;
  }

  async outlineOf(run: string, { base, outline }: Repository): Promise<Outline> {
    if (outline) return JSON.parse((await this.workspaces.blobs.get(outline)).toString()) as Outline;
    const [pack = ''] = await this.bus.read.items(packs(run));
    return { source: { commit: base, pack }, shallow: [base], tags: {} };
  }

  /** Removes the copies of runs that are deleted. */
  erase(deleted: Map<string, unknown>): void {
    for (const key of [...this.cache.keys()])
      if (deleted.has(key.split(' ')[0] as string)) this.cache.delete(key);
  }

  /** An empty place for objects. Its user removes it. */
  scratch(prefix: string): Objects {
    return new Objects(join(this.folders.own, randomUUID()), this.workspaces.blobs, prefix);
  }
}
