import { asLines, MODES, type Git, type TreeEntry } from '@convoke/git';
import {
  credentialsInKeyFile,
  isKeyFile,
  isKeyFileName,
  isWorthReading,
  looksRandom,
  mayBeKeyFile,
} from '@convoke/secrets';
import { noteOn } from './notes';
import { contentsOf } from './to-workspace';

/** Every text of the run is searched for these. It is room for some 80 RSA keys, or 3,000 tokens. */
const MAX_MASKED_CHARS = 128 * 1024;
const MAX_FILE_BYTES = 2 ** 20;

/** The key files of a commit, and then their earlier versions, which `git log -p` shows. */
async function keyFilesIn(git: Git, commit: string, entries: TreeEntry[]) {
  // Past the limit, those that are known by name come first.
  const present = entries
    .filter(({ mode, path }) => mode !== MODES.link && isWorthReading(path))
    .sort((a, b) => Number(isKeyFileName(b.path)) - Number(isKeyFileName(a.path)));
  const seen = new Set(present.map(({ oid }) => oid));
  const earlier = (await git.lines(['rev-list', '--objects', '--missing=allow-any', commit])).flatMap(
    (line) => {
      const [, oid = '', path = ''] = /^(\w+) (.*)$/.exec(line) ?? [];
      return mayBeKeyFile(path) && !seen.has(oid) ? [{ mode: '', oid, path }] : [];
    },
  );
  const candidates = [...present, ...earlier];
  const described = await git.describe(
    candidates.map(({ oid }) => oid),
    'objectsize',
  );
  const small = candidates
    .map((entry, index) => ({ ...entry, size: Number(described[index]) }))
    .filter(({ path, size }) => isWorthReading(path, size) && size <= MAX_FILE_BYTES);
  const found: { path: string; values: string[] }[] = [];
  for await (const [{ path, size }, bytes] of contentsOf(git, small))
    if (!bytes.includes(0) && (await isKeyFile(path, size, () => Promise.resolve(bytes))))
      found.push({ path, values: credentialsInKeyFile(path, bytes.toString()) });
  return found;
}

/** Those of these values that a commit's other files spell out too. */
async function spelledOutIn(git: Git, commit: string, values: string[], keyFiles: Set<string>) {
  if (values.length === 0) return new Set<string>();
  const matches = await git.lines(['grep', '-IFoz', '--no-color', '-f', '-', commit], {
    input: asLines(values),
    allow: 1,
  });
  return new Set(
    matches.flatMap((match) => {
      const [path = '', value = ''] = match.slice(commit.length + 1).split('\0');
      return keyFiles.has(path) ? [] : value;
    }),
  );
}

/**
 * The credentials in a repository's key files. Leaving the files out would rewrite its history and break the tests that
 * read them, so they stay and these values are masked. One such as `test-secret`, which the project's code spells out
 * too, is a fixture that agents must be able to read and write.
 */
export async function committedKeys(
  git: Git,
  commit: string,
  entries: TreeEntry[],
): Promise<{ values: string[]; notes: string[] }> {
  const files = await keyFilesIn(git, commit, entries);
  const kept = new Set<string>();
  const overLimit = new Set<string>();
  let room = MAX_MASKED_CHARS;
  for (const { path, values } of files)
    for (const value of values.filter((each) => !kept.has(each))) {
      room -= value.length;
      if (room < 0) overLimit.add(path);
      else kept.add(value);
    }
  const readable = [...kept].filter((value) => !looksRandom(value));
  const fixtures = await spelledOutIn(git, commit, readable, new Set(files.map(({ path }) => path)));
  for (const value of fixtures) kept.delete(value);
  const masked = files.flatMap(({ path, values }) => (values.some((each) => kept.has(each)) ? path : []));
  return {
    values: [...kept],
    notes: [
      ...noteOn(
        [...new Set(masked)],
        (named) =>
          `The credentials that are committed in ${named} are masked for agents. Commands read those files as they are.`,
      ),
      ...noteOn(
        [...overLimit],
        (named) =>
          `The credentials that are committed in ${named} are not all masked: a run masks up to ${MAX_MASKED_CHARS / 1024} KB of them.`,
      ),
    ],
  };
}
