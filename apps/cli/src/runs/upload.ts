import { createReadStream, existsSync, lstatSync, readFileSync, realpathSync } from 'node:fs';
import { lstat, readdir, readlink } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import {
  MAX_ATTACHED_BYTES,
  MAX_ATTACHMENT_BYTES,
  MAX_ATTACHMENTS,
  messageOf,
  Problem,
  type Attachment,
  type RunRequest,
} from '@convoke/contracts';
import {
  freeingSpentChunks,
  ignoreRules,
  isIgnored,
  megabytes,
  normalizePath,
  type IgnoreRules,
} from '@convoke/workspace';
import { Multipart } from '@convoke/sdk';
import { INCLUDE_ADVICE, KEY_FILE_REASON, KeyFiles } from './key-files';
import type { RepositoryUpload } from './repository';

const MAX_NAMED = 8;

export interface Upload {
  root: string;
  attachments: Attachment[];
  /** One line for each reason why something was left out. */
  leftOut: string[];
}

export const isOutside = (root: string, path: string): boolean =>
  `${relative(root, path)}/`.startsWith('../');

function rulesIn(folder: string): IgnoreRules {
  const file = join(folder, '.gitignore');
  return existsSync(file) ? [ignoreRules(folder, readFileSync(file))] : [];
}

/** The rules of the repository around a folder. One that ignores the folder itself is overruled by asking for it. */
function rulesAbove(root: string): IgnoreRules {
  const found: IgnoreRules = [];
  for (
    let folder = root;
    !existsSync(join(folder, '.git'));
    found.unshift(...rulesIn((folder = dirname(folder))))
  ) {
    if (folder === dirname(folder)) return [];
  }
  return found.filter((each) => !isIgnored([each], root, true));
}

/** What `--files` sends. `avoided` maps folders that are never sent to the reason. */
export async function gather(
  folder: string,
  avoided: Record<string, string>,
  keyFiles = new KeyFiles(),
): Promise<Upload> {
  const attachments: Attachment[] = [];
  const skipped = new Map<string, string[]>();
  const avoid = new Map(
    Object.entries(avoided).map(([path, why]) => [existsSync(path) ? realpathSync(path) : path, why]),
  );
  let bytes = 0;

  async function visit(root: string, current: string, inherited: IgnoreRules): Promise<void> {
    const rules = [...inherited, ...rulesIn(current)];
    for (const child of (await readdir(current, { withFileTypes: true })).sort((a, b) =>
      a.name < b.name ? -1 : 1,
    )) {
      const real = join(current, child.name);
      const path = relative(root, real);
      const isUnreadable = child.name.includes('\uFFFD') && !lstatSync(real, { throwIfNoEntry: false });
      const target =
        child.isSymbolicLink() && !isUnreadable ? resolve(current, await readlink(real)) : undefined;
      const why =
        avoid.get(real) ??
        (/\p{Cc}/u.test(child.name) ? 'its name has a control character' : undefined) ??
        (isUnreadable ? 'its name is not UTF-8' : undefined) ??
        (child.name === '.convoke' ? "Convoke's home" : undefined) ??
        (child.name === '.git' ? "git's own data" : undefined) ??
        (child.isFile() && (await keyFiles.holdsBack(root, path)) ? KEY_FILE_REASON : undefined) ??
        (isIgnored(rules, real, child.isDirectory()) && !keyFiles.isAskedFor(path)
          ? 'in .gitignore'
          : undefined) ??
        (target && isOutside(root, target)
          ? 'links outside the workspace; copy it in to send it'
          : undefined) ??
        (target || child.isFile() || child.isDirectory() ? undefined : 'not a regular file');
      if (why)
        skipped
          .set(why, skipped.get(why) ?? [])
          .get(why)
          ?.push(/\p{Cc}/u.test(path) ? JSON.stringify(path) : path);
      else if (child.isDirectory()) await visit(root, real, rules);
      else if (target) attachments.push({ path: normalizePath(path), link: await linkWithin(real, target) });
      else {
        const { size, mode } = await lstat(real);
        if (size > MAX_ATTACHMENT_BYTES)
          throw new Error(`${path} is over ${megabytes(MAX_ATTACHMENT_BYTES)}`);
        bytes += size;
        attachments.push({
          path: normalizePath(path),
          part: `file-${attachments.length}`,
          executable: Boolean(mode & 0o100),
          mode: mode & 0o777,
        });
      }
      if (attachments.length > MAX_ATTACHMENTS || bytes > MAX_ATTACHED_BYTES)
        throw new Error(`it has over ${MAX_ATTACHMENTS} files or ${megabytes(MAX_ATTACHED_BYTES)}`);
    }
  }

  try {
    const root = realpathSync(folder);
    await visit(root, root, rulesAbove(root));
    const named = (paths: string[]) =>
      paths.slice(0, MAX_NAMED).join(', ') +
      (paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : '');
    return {
      root,
      attachments,
      leftOut: [...skipped].map(
        ([why, paths]) =>
          `Left out ${named(paths)} (${why}).${why === KEY_FILE_REASON ? ` ${INCLUDE_ADVICE}` : ''}`,
      ),
    };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR')
      throw new Problem(
        'invalid',
        `--files ${folder}: there is no such folder. Name the folder that holds the files.`,
      );
    throw new Problem(
      'invalid',
      `--files ${folder}: ${messageOf(error).replace(/\.$/, '')}. Leave that out with a .gitignore, or name another folder.`,
    );
  }
}

async function linkWithin(real: string, target: string): Promise<string> {
  const written = await readlink(real);
  return isAbsolute(written) ? relative(dirname(real), target) || '.' : written;
}

/** The files are read from disk as they are sent. */
export function multipartOf(request: RunRequest, upload?: Upload, repository?: RepositoryUpload): Multipart {
  const { root = '', attachments = [] } = upload ?? {};
  const form = new Multipart();
  form.addField(
    'request',
    JSON.stringify({
      ...request,
      attachments,
      repository: repository && { ...repository, pack: undefined, part: 'repository' },
    }),
  );
  if (repository) form.addFile('repository', () => [repository.pack]);
  for (const { path, part } of attachments) if (part) form.addFile(part, () => contentOf(join(root, path)));
  return form;
}

async function* contentOf(file: string): AsyncGenerator<Uint8Array> {
  try {
    const before = await lstat(file);
    yield* freeingSpentChunks(createReadStream(file));
    const after = await lstat(file);
    if (after.mtimeMs !== before.mtimeMs || after.size !== before.size)
      throw new Error('it changed meanwhile');
  } catch (error) {
    throw new Problem('invalid', `Cannot send ${file}: ${messageOf(error)}. Mend that, and try again.`);
  }
}
