import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { FileEntry } from '@convoke/contracts';
import type { SideRefs } from '@convoke/domain/workspaces';
import { EMAIL, Git, MODES } from '@convoke/git';
import { ALWAYS_IGNORED } from '@convoke/sandbox';
import type { FileTree } from '@convoke/workspace';
import type { Objects } from './objects';

export const STASH = 'refs/stash';
/** A workspace holds files as git stores them, so no attribute may change them on the way out. */
const NO_CONVERSION = '* -text -eol -ident -filter -working-tree-encoding\n';

export type Ref = SideRefs['refs'][number];

export interface GitState {
  branch: string;
  head: string;
  /** The agent's other branches, and its stashes from the latest on. */
  side: Ref[];
}

const literalPattern = (path: string) => `/${path.replace(/[\\*?[ ]/g, '\\$&').replaceAll('\n', '?')}`;

async function makeGitFolder(folder: string, files: Record<string, string>): Promise<void> {
  for (const inner of ['objects/info', 'refs', 'info', 'logs/refs'])
    await mkdir(join(folder, inner), { recursive: true });
  await Promise.all(Object.entries(files).map(([path, text]) => writeFile(join(folder, path), `${text}\n`)));
}

/** Has git write those of the files that it holds, which is many times faster than fetching their blobs. */
export async function checkOut(
  objects: Objects,
  workspace: string,
  tree: FileTree,
): Promise<Map<string, FileEntry>> {
  const written = new Map<string, FileEntry>();
  let input = '';
  for (const [path, entry] of tree.entries()) {
    if (entry.type !== 'blob' || !entry.oid) continue;
    written.set(path, entry);
    input += `${entry.executable ? MODES.executable : MODES.file} ${entry.oid}\t${path}\0`;
  }
  const folder = join(workspace, '.git');
  await makeGitFolder(folder, { HEAD: 'ref: refs/heads/main', 'info/attributes': NO_CONVERSION });
  const git = new Git(workspace);
  const env = {
    GIT_DIR: folder,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(objects.folder, 'objects')),
  };
  await git.run(['update-index', '-z', '--index-info'], { env, input });
  await git.run(['-c', 'checkout.workers=0', 'checkout-index', '--all', '--force', '--index'], { env });
  await rm(join(folder, 'info/attributes'));
  return written;
}

/** Writes a .git that has the run's history, which commands find at the path `objects`, and passes over what is `installed`. */
export async function writeGitFolder(
  folder: string,
  source: Objects,
  {
    branch,
    head,
    side,
    author,
    objects,
    installed,
  }: GitState & { author: string; objects: string; installed: string[] },
): Promise<void> {
  const [tags, shallow] = await Promise.all([
    source.git.text(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/tags']),
    readFile(join(source.folder, 'shallow'), 'utf8').catch(() => ''),
  ]);
  const refs = [...new Map([...side.toReversed(), [branch, head]])].map(
    ([name, commit]) => `${commit} ${name}`,
  );
  const stashes = side
    .filter(([name]) => name === STASH)
    .map(([, commit]) => `${'0'.repeat(40)} ${commit} Convoke <${EMAIL}> 1 +0000\tStashed earlier`);
  const name = `${author.replace(/[\p{Cc}"\\<>]/gu, ' ')} (Convoke)`;
  await makeGitFolder(folder, {
    HEAD: `ref: ${branch}`,
    'packed-refs': [...refs, tags].filter(Boolean).join('\n'),
    config: `[core]\nrepositoryformatversion = 0\neditor = true\n[gc]\nauto = 0\n[user]\nname = "${name}"\nemail = ${EMAIL}`,
    'info/exclude': ['/tasks/task-*/', ...ALWAYS_IGNORED, ...installed.map(literalPattern)].join('\n'),
    'objects/info/alternates': objects,
    ...(shallow && { shallow: shallow.trim() }),
    ...(stashes.length > 0 && { [`logs/${STASH}`]: stashes.toReversed().join('\n') }),
  });
  await source.writeIndex(head, join(folder, 'index'));
}
