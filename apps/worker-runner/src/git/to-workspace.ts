import { Problem, type FileEntry } from '@convoke/contracts';
import { MODES, parseLfsPointer, refuseTooManyBytes, type Git, type TreeEntry } from '@convoke/git';
import { sha256 } from '@convoke/workspace';
import type { Store } from './store';
import { Staging } from './staging';

const BYTES_AT_ONCE = 16 * 2 ** 20;
/** The attributes by which a checkout differs from what git has stored. */
const CONVERTING = { eol: /^crlf$/, 'working-tree-encoding': /^(?!(un)?set$)/ };

type Sized = TreeEntry & { size: number };

export async function* contentsOf(git: Git, files: Sized[]): AsyncGenerator<[Sized, Buffer]> {
  for (let start = 0, end = 0; start < files.length; start = end) {
    let bytes = (files[end++] as Sized).size;
    while (end < files.length && (bytes += (files[end] as Sized).size) <= BYTES_AT_ONCE) end++;
    const batch = files.slice(start, end);
    const contents = await git.read(batch.map(({ oid }) => oid));
    for (const [index, file] of batch.entries()) yield [file, contents[index] as Buffer];
  }
}

/**
 * Puts these entries of a commit into the blob store, as a checkout would have them.
 * `pointers` are the LFS files whose content is not here.
 */
export async function storeFiles(
  { git, blobs, prefix, lfs }: Store,
  commit: string,
  entries: TreeEntry[],
  verbatim: TreeEntry[] = [],
): Promise<{ files: [string, FileEntry][]; pointers: string[] }> {
  const files: [string, FileEntry][] = [];
  const pointers: string[] = [];
  const all = [...entries, ...verbatim].map((entry) => ({ ...entry, oid: lfs.get(entry.oid) ?? entry.oid }));
  if (all.length === 0) return { files, pointers };
  const sizes = await git.describe(
    all.map(({ oid }) => oid),
    'objectsize',
  );
  const sized = all.map((entry, index) => ({ ...entry, size: Number(sizes[index]) }));
  const lacking = sized.find(({ size }) => Number.isNaN(size));
  if (lacking) throw new Problem('invalid', `its pack lacks the content of ${lacking.path}`);
  refuseTooManyBytes(sized);

  await Staging.of(git.folder, commit, async (staging) => {
    const plain = entries.flatMap(({ mode, oid, path }) =>
      mode === MODES.link || lfs.has(oid) ? [] : [path],
    );
    const converting = await staging.having(plain, CONVERTING);
    const checkedOut = await staging.checkOut([...converting]);
    async function* toStore(): AsyncGenerator<[string, Buffer]> {
      for await (const [{ path, mode, oid }, stored] of contentsOf(git, sized)) {
        if (mode === MODES.link) {
          files.push([path, { type: 'link', target: stored.toString() }]);
          continue;
        }
        if (parseLfsPointer(stored)) pointers.push(path);
        // One that was committed with CRs would not convert back to the same blob, and would seem changed.
        const bytes = converting.has(path) && !stored.includes('\r') ? await checkedOut(path) : stored;
        const blob = `${prefix}/${sha256(bytes)}`;
        files.push([
          path,
          {
            type: 'blob',
            blob,
            size: bytes.length,
            ...(mode === MODES.executable && { executable: true }),
            ...((bytes === stored || bytes.equals(stored)) && { oid }),
          },
        ]);
        yield [blob, bytes];
      }
    }
    await blobs.putAll(toStore());
  });
  return { files, pointers };
}
