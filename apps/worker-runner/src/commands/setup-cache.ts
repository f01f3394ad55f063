import { mkdir, readdir, readFile, rename, rm, rmdir, stat, utimes, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { removeFolder, type Layer } from '@convoke/sandbox';
import type { FileTree } from '@convoke/workspace';

const MAX_CACHED = 16;
/** A layer must not change under a sandbox. Every runner renews those that it has open far more often than this. */
const IN_USE_MS = 10 * 60_000;
const RECORD = 'setup.json';
/** These would tie the layer to the sources that it was made from. */
const NEVER_KEPT = ['.git', '__pycache__', '.pytest_cache'];

/** What one run of `setup` left, and the last lines that it wrote. */
export interface Installed extends Layer {
  output: string;
}

export const renew = ({ folder }: Layer): Promise<void> =>
  utimes(folder, new Date(), new Date()).catch(() => {});

/** What `setup` has made on this machine, for all its runners. */
export class SetupCache {
  constructor(private readonly folder: string) {}

  async get(key: string): Promise<Installed | undefined> {
    const folder = join(this.folder, key);
    const record = await readFile(join(folder, RECORD), 'utf8').catch(() => undefined);
    const installed = record ? { ...(JSON.parse(record) as Omit<Installed, 'folder'>), folder } : undefined;
    if (installed) await renew(installed);
    return installed;
  }

  /** Takes over the folder of a sandbox that has stopped, less the files that it was given. */
  async add(
    key: string,
    sandbox: string,
    given: FileTree,
    output: string,
    owner: string,
  ): Promise<Installed> {
    const paths = await keepOnlyNew(join(sandbox, 'workspace'), '', given);
    await removeFolder(join(sandbox, 'tmp'));
    await writeFile(join(sandbox, RECORD), JSON.stringify({ paths, output, owner }));
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    // Another runner may have been first.
    await rename(sandbox, join(this.folder, key)).catch(() => removeFolder(sandbox));
    const installed = await this.get(key);
    if (!installed) throw new Error(`What setup made could not be kept in ${this.folder}`);
    await this.evict();
    return installed;
  }

  /** Removes what was made for conversations that have since been deleted. One with no owner may have been. */
  async erase(deletedAtMs: Map<string, number>): Promise<void> {
    for (const name of await readdir(this.folder).catch(() => [])) {
      const [folder, record] = [join(this.folder, name), join(this.folder, name, RECORD)];
      const { owner } = JSON.parse(await readFile(record, 'utf8').catch(() => '{}')) as { owner?: string };
      const isGone = owner
        ? (await stat(record)).mtimeMs <= (deletedAtMs.get(owner) ?? 0)
        : Date.now() - (await stat(folder)).mtimeMs > IN_USE_MS;
      if (!isGone) continue;
      await rm(record, { force: true });
      await removeFolder(folder);
    }
  }

  private async evict(): Promise<void> {
    const all = await Promise.all(
      (await readdir(this.folder)).map(async (name) => ({
        path: join(this.folder, name),
        usedAtMs: (await stat(join(this.folder, name)).catch(() => undefined))?.mtimeMs ?? Date.now(),
      })),
    );
    for (const { path, usedAtMs } of all.sort((a, b) => b.usedAtMs - a.usedAtMs).slice(MAX_CACHED)) {
      if (Date.now() - usedAtMs < IN_USE_MS) continue;
      await rm(join(path, RECORD), { force: true });
      await removeFolder(path);
    }
  }
}

/** Removes what the workspace has, and returns the topmost paths that are left. */
async function keepOnlyNew(root: string, folder: string, given: FileTree): Promise<string[]> {
  const made: string[] = [];
  for (const child of await readdir(join(root, folder), { withFileTypes: true })) {
    const path = posix.join(folder, child.name);
    if (child.isDirectory() && given.isFolder(path)) {
      const inner = await keepOnlyNew(root, path, given);
      if (inner.length === 0) await rmdir(join(root, path));
      made.push(...inner);
    } else if (given.get(path) || given.isFolder(path) || NEVER_KEPT.includes(child.name))
      await rm(join(root, path), { recursive: true, force: true });
    else made.push(path);
  }
  return made;
}
