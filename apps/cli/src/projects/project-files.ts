import { lstatSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Problem } from '@convoke/contracts';
import { Git, MODES } from '@convoke/git';
import { findProgram } from '@convoke/host';
import type { Project } from '@convoke/teams';
import { usesRemoteServer } from '../client/connection';
import type { Upload } from '../runs/upload';

/** Only manifests and lockfiles are read, and the largest lockfiles have a few MB. */
const MAX_READ_BYTES = 16 * 2 ** 20;

const isOnPath = (program: string) =>
  usesRemoteServer()
    ? undefined
    : findProgram({ label: program, binaries: [program], packages: {}, advice: '' }, process.env) !==
      undefined;

/** A link may lead anywhere, so it reads as empty. */
function projectOnDisk(root: string, paths: string[]): Project {
  const statOf = (path: string) => lstatSync(join(root, path), { throwIfNoEntry: false });
  return {
    paths: new Set(paths),
    isOnPath,
    isExecutable: (path) => Boolean((statOf(path)?.mode ?? 0) & 0o100),
    async read(path) {
      const stat = statOf(path);
      return stat?.isFile() && stat.size <= MAX_READ_BYTES ? readFile(join(root, path), 'utf8') : '';
    },
  };
}

export const projectOfUpload = ({ root, attachments }: Upload): Project =>
  projectOnDisk(
    root,
    attachments.map(({ path }) => path),
  );

/** The top of the working tree that a folder lies in, if it lies in one. */
export const workTreeOf = (folder: string): Promise<string | undefined> =>
  new Git(folder, process.env)
    .text(['rev-parse', '--show-toplevel'])
    .catch((error: unknown) => (error instanceof Problem ? undefined : Promise.reject(error as Error)));

/** The files as they are now, without those that git ignores. */
export async function projectOfWorkTree(top: string): Promise<Project> {
  const list = (...which: string[]) => new Git(top, process.env).fields(['ls-files', '-z', ...which]);
  const deleted = new Set(await list('--deleted'));
  const paths = await list('--cached', '--others', '--exclude-standard');
  return projectOnDisk(
    top,
    paths.filter((path) => !deleted.has(path)),
  );
}

/** The files that a run with `--repo` starts from. */
export async function projectOfRepository(
  folder: string,
  { ref = 'HEAD', uncommitted }: { ref?: string; uncommitted?: boolean },
): Promise<Project> {
  const top = await workTreeOf(folder);
  if (uncommitted && top) return projectOfWorkTree(top);
  const git = new Git(top ?? folder, process.env);
  const commit = await git.text(['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`]);
  const entries = new Map((await git.list(commit)).map((entry) => [entry.path, entry]));
  return {
    paths: new Set(entries.keys()),
    isOnPath,
    isExecutable: (path) => entries.get(path)?.mode === MODES.executable,
    async read(path) {
      const { mode, oid = '' } = entries.get(path) ?? {};
      if (mode !== MODES.file && mode !== MODES.executable) return '';
      const size = Number(await git.text(['cat-file', '-s', oid]));
      return size <= MAX_READ_BYTES ? git.text(['cat-file', 'blob', oid]) : '';
    },
  };
}
