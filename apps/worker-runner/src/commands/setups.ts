import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, stat, utimes, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { Problem } from '@convoke/contracts';
import { Settings } from '@convoke/platform';
import { clipMiddle } from '@convoke/state';
import { entrySha256, Files, normalizePath, sha256 } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { execa } from 'execa';
import picomatch from 'picomatch';
import type { Circumstances } from './commands';
import { Folder } from './folder';
import { Folders, removeFolder } from './folders';
import type { Launch } from './shell';

const MAX_CACHED = 16;
const LOCKFILES = [
  '**/{package.json,package-lock.json,npm-shrinkwrap.json,yarn.lock,pnpm-lock.yaml,bun.lock}',
  '**/{requirements*.txt,pyproject.toml,uv.lock,poetry.lock,Pipfile.lock}',
  '**/{Cargo.lock,go.mod,go.sum,Gemfile.lock,composer.lock}',
];

/** Runs a team's `setup` once for each state of its lockfiles, and keeps what that made on this machine's disk. */
@Injectable()
export class Setups {
  private readonly cache: string;
  private readonly running = new Map<string, Promise<void>>();

  constructor(
    private readonly folders: Folders,
    settings: Settings,
  ) {
    this.cache = join(settings.home, 'setups');
  }

  async equip(folder: Folder, files: Files, launch: Launch, circumstances: Circumstances): Promise<void> {
    if (!circumstances.team.setup) return;
    const key = keyOf(files, circumstances);
    if (folder.setup.key === key) return;
    const cached = join(this.cache, key);
    // Whoever began it may be cancelled, or fail. Then the next tries for itself.
    while (this.running.has(key)) await this.running.get(key)?.catch(() => {});
    if (!existsSync(cached)) {
      const building = this.build(cached, files, launch, circumstances).finally(() =>
        this.running.delete(key),
      );
      this.running.set(key, building);
      await building;
    }
    await utimes(cached, new Date(), new Date());
    const paths = JSON.parse(await readFile(join(cached, 'paths.json'), 'utf8')) as string[];
    // A folder of the workspace is a real one. Anything else may be a link that an agent made.
    const isSafe = (path: string) =>
      files.tree.isFolder(normalizePath(posix.dirname(path))) &&
      !files.tree.get(path) &&
      !files.tree.isFolder(path);
    for (const path of [...folder.setup.paths, ...paths].filter(isSafe))
      await removeFolder(join(folder.path, path));
    for (const [index, path] of paths.entries())
      if (isSafe(path)) await execa('cp', ['-a', join(cached, String(index)), join(folder.path, path)]);
    folder.setup = { key, paths };
  }

  private build(
    cached: string,
    files: Files,
    launch: Launch,
    { team, network, signal }: Circumstances,
  ): Promise<void> {
    return this.folders.use(null, files, async (folder) => {
      const { passed, output } = await launch(team.setup as string, {
        folder: folder.path,
        mounts: [],
        network: network || team.sandbox.setup_network === true,
        signal,
      });
      if (!passed)
        throw new Problem(
          'invalid',
          `The team's setup, \`${team.setup}\`, failed, so nothing else was run.\n${clipMiddle(output, 4000)}`,
        );
      const paths = await madeIn(folder.path, '', files);
      const draft = `${folder.path}.setup`;
      await Promise.all([mkdir(draft), mkdir(this.cache, { recursive: true, mode: 0o700 })]);
      for (const [index, path] of paths.entries())
        await rename(join(folder.path, path), join(draft, String(index)));
      await writeFile(join(draft, 'paths.json'), JSON.stringify(paths));
      // Another runner on this machine may have been first.
      await rename(draft, cached).catch(() => removeFolder(draft));
      await this.evict();
    });
  }

  private async evict(): Promise<void> {
    const all = await Promise.all(
      (await readdir(this.cache)).map(async (name) => ({
        name,
        at: (await stat(join(this.cache, name))).mtimeMs,
      })),
    );
    for (const { name } of all.sort((a, b) => b.at - a.at).slice(MAX_CACHED))
      await removeFolder(join(this.cache, name));
  }
}

/** Setup sees the whole workspace, so what it makes is shared only among runs that share their files or their memory. */
function keyOf(files: Files, { run, team }: Circumstances): string {
  const counts = picomatch([...LOCKFILES, ...team.sandbox.setup_files], { dot: true });
  const lockfiles = [...files.tree.entries()].flatMap(([path, entry]) =>
    counts(path) ? [`${path} ${entrySha256(entry)}`] : [],
  );
  const owner = team.workspace.scope === 'shared' ? team.name : [team.name, run.memory_key];
  return sha256(
    JSON.stringify([
      owner,
      team.setup,
      team.sandbox.run_commands_without_sandbox,
      process.version,
      lockfiles.sort(),
    ]),
  );
}

/** The topmost paths that the workspace does not have. */
async function madeIn(root: string, folder: string, files: Files): Promise<string[]> {
  const made: string[] = [];
  for (const child of await readdir(join(root, folder), { withFileTypes: true })) {
    const path = posix.join(folder, child.name);
    if (child.isDirectory() && files.tree.isFolder(path)) made.push(...(await madeIn(root, path, files)));
    else if (!files.tree.get(path) && child.name !== '.git') made.push(path);
  }
  return made;
}
