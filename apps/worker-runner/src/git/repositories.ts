import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Bus, Change } from '@convoke/bus';
import { packs, repositories, Workspaces } from '@convoke/state';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { Folders, removeFolder } from '../commands/folders';
import { Objects } from './objects';
import { RunRepository } from './run-repository';

const MAX_CACHED = 256;
const IDLE_MS = 60 * 60_000;

interface Cached {
  objects: Objects;
  packs: number;
  inOrder: ReturnType<typeof pLimit>;
}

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
    const cached = this.cache.get(run) ?? {
      objects: this.scratch(record.prefix),
      packs: 0,
      inOrder: pLimit(1),
    };
    this.cache.set(run, cached);
    const catchUp = () =>
      cached.inOrder(async () => {
        if (cached.packs === 0) await cached.objects.create(record.base);
        for (const key of await this.bus.read.items(packs(run), cached.packs)) {
          await cached.objects.addPack(await this.workspaces.blobs.get(key));
          cached.packs++;
        }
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

  /** An empty place for objects. Its user removes it. */
  scratch(prefix: string): Objects {
    return new Objects(join(this.folders.own, randomUUID()), this.workspaces.blobs, prefix);
  }
}
