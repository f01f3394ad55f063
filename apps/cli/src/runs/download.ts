import { existsSync, statSync } from 'node:fs';
import { chmod, lstat, mkdir, readFile, readlink, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { messageOf, Problem, type FileView } from '@convoke/contracts';
import { foldersAbove, normalizePath, sha256 } from '@convoke/workspace';
import type { Command } from 'commander';
import pMap from 'p-map';
import { route, type Api } from '../client/api';
import { CONVOKE, count, say, shellWord } from '../terminal/output';
import type { ConversationFile } from './conversation-file';
import { resultsOf } from './results';
import { isOutside } from './upload';

const PARALLEL_FILES = 8;
const MAX_NAMED = 10;

export interface Destination {
  out: string;
  force?: boolean;
  /** Also the tasks' folders. */
  notes?: boolean;
}

export const withDestinationOptions = (command: Command): Command =>
  command
    .option('--out <folder>', 'receives the final workspace')
    .option('--force', 'overwrite files in --out that differ')
    .option('--notes', "add the tasks' own folders, tasks/task-*/, to --out");

export function refuseFileAsOut(out: string): void {
  if (existsSync(out) && !statSync(out).isDirectory())
    throw new Problem('invalid', `--out ${out} is a file. Name a folder.`);
}

/**
 * Writes a run's results into a folder, never through a link. What an earlier run of the conversation wrote there is
 * replaced unless the user has changed it. Returns whether all of it is there now.
 */
export async function download(
  api: Api,
  run: string,
  { out, force, notes }: Destination,
  conversation?: ConversationFile,
): Promise<boolean> {
  const root = resolve(out);
  const { files, initial, setAside } = await resultsOf(api, run, notes);
  const written = new Map(conversation?.read().written?.[root]);
  const kept: string[] = [];
  const unsafe: string[] = [];
  const present = new Set(files.map(({ path }) => path));
  const deleted = initial.filter(({ path }) => !present.has(path));
  const lingering: string[] = [];
  const look = (path: string) => lstat(join(root, path)).catch(() => undefined);
  const blocked = new Set<string>();

  async function write({ path, link, executable, sha256: wanted }: FileView): Promise<void> {
    const real = join(root, normalizePath(path));
    if (path.toLowerCase().split('/').includes('.git') || (link !== null && leadsOut(root, path, link)))
      return void unsafe.push(path);
    if ([...foldersAbove(path)].some((folder) => blocked.has(folder))) return void kept.push(path);
    const found = await look(path);
    const held = found?.isFile()
      ? sha256(await readFile(real))
      : found?.isSymbolicLink() && `-> ${await readlink(real)}`;
    const content = link === null ? (wanted as string) : `-> ${link}`;
    if (held === content) return executable && found ? chmod(real, found.mode | 0o100) : undefined;
    const isOurs = held && held === written.get(path);
    // The user has changed it, and the run has not.
    if (held && !force && content === written.get(path)) return;
    if (found && (!(force || isOurs) || found.isDirectory())) return void kept.push(path);
    const body =
      link === null
        ? (await api.fetch(route`/v1/runs/${run}/files/` + path.split('/').map(encodeURIComponent).join('/')))
            .body
        : null;
    await rm(real, { force: true });
    await (link === null
      ? writeFile(real, body ?? '', { flag: 'wx', mode: executable ? 0o777 : 0o666 })
      : symlink(link, real));
    written.set(path, content);
  }

  try {
    await mkdir(root, { recursive: true });
    for (const folder of new Set(files.flatMap(({ path }) => [...foldersAbove(normalizePath(path))]))) {
      if (folder.toLowerCase().split('/').includes('.git')) continue;
      const found = blocked.has(dirname(folder)) ? null : await look(folder);
      if (found?.isDirectory()) continue;
      if (found === null || (found && !force)) blocked.add(folder);
      else await rm(join(root, folder), { force: true }).then(() => mkdir(join(root, folder)));
    }
    await pMap(files, write, { concurrency: PARALLEL_FILES });
    for (const { path, sha256: original } of deleted) {
      const real = join(await realpath(root), normalizePath(path));
      const isPlain = (await look(path))?.isFile() && (await realpath(real)) === real;
      const mayGo = force || written.get(path) === original;
      if (isPlain && mayGo && sha256(await readFile(real)) === original) await rm(real);
      else if (isPlain) lingering.push(path);
    }
  } catch (error) {
    say(
      `Cannot write to ${out}: ${messageOf(error)}. The files are safe; get them with:\n  ${CONVOKE} runs files ${run} --out FOLDER`,
    );
    return false;
  } finally {
    conversation?.update({ written: { ...conversation.read().written, [root]: [...written] } });
  }

  const named = (paths: string[]) =>
    paths.sort().slice(0, MAX_NAMED).join(', ') + (paths.length > MAX_NAMED ? ', …' : '');
  say(`${count(files.length - kept.length - unsafe.length, 'file')} in ${out}`);
  const again = `${CONVOKE} runs files ${run} --out ${shellWord(out)}`;
  if (setAside.length > 0)
    say(
      `Left out, since they are in tasks' own folders: ${named(setAside)}. To get them:\n  ${again} --notes`,
    );
  if (lingering.length > 0)
    say(
      `The run deleted these, and they are still in ${out}: ${named(lingering)}.${force ? '' : ' --force deletes those that you have not changed.'}`,
    );
  if (unsafe.length > 0)
    say(`Not written, since they link outside the workspace or lie in .git: ${named(unsafe)}`);
  if (kept.length > 0)
    say(
      `Not overwritten, since they differ: ${named(kept)}. To overwrite them:\n  ${again} --force${notes ? ' --notes' : ''}`,
    );
  return kept.length === 0;
}

/** A `..` after a name may climb from behind another link, so it counts as leaving. */
function leadsOut(root: string, path: string, link: string): boolean {
  const climbsLate = link
    .replace(/^(\.\.?\/+)*(\.\.$)?/, '')
    .split('/')
    .includes('..');
  return link.startsWith('/') || climbsLate || isOutside(root, resolve(root, dirname(path), link));
}
