import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { MAX_ATTACHED_BYTES, MAX_ATTACHMENTS } from '@convoke/contracts';
import {
  asLines,
  Git,
  openSource,
  packRemote,
  packRepository,
  refuseTooManyBytes,
  type RepositoryPack,
} from '@convoke/git';
import { cleanEnv, repositoryAt, tempFolder, tempRepository } from '@convoke/testing';
import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { execa } from 'execa';
import { readRepository } from './repository';

const { env } = process;
let said = '';
beforeEach(() => {
  said = '';
  process.env = { ...cleanEnv(), TEST_FOLDER: env.TEST_FOLDER, GIT_CONFIG_GLOBAL: '/dev/null' };
  jest.spyOn(process.stderr, 'write').mockImplementation((text) => ((said += String(text)), true));
});
afterEach(() => {
  process.env = env;
  jest.restoreAllMocks();
});

/** What a pack holds: its commits' subjects, and the files of the one to start from. */
async function contentsOf({ pack, commit }: RepositoryPack) {
  const git = new Git(tempFolder());
  await git.run(['init', '--quiet', '--bare']);
  await git.run(['index-pack', '--stdin'], { input: pack });
  const objects = await git.lines(['cat-file', '--batch-all-objects', '--batch-check']);
  const commits = await git.read(
    objects.flatMap((line) => (line.includes('commit') ? [line.slice(0, 40)] : [])),
  );
  const entries = await git.list(commit);
  const texts = await git.read(entries.map(({ oid }) => oid));
  return {
    subjects: commits.map((bytes) => bytes.toString().split('\n\n')[1]?.trim()).sort(),
    files: Object.fromEntries(entries.map(({ path }, index) => [path, String(texts[index])])),
  };
}
const read = async (...args: Parameters<typeof readRepository>) => contentsOf(await readRepository(...args));

async function twoCommits() {
  const repo = await tempRepository({ a: 'Old', 'src/b': 'B' });
  await repo.git('config', 'uploadpack.allowFilter', 'true');
  await repo.commit({ a: 'New' }, 'Second');
  return repo;
}
const WHOLE = { subjects: ['Add files', 'Second'], files: { a: 'New', 'src/b': 'B' } };
const CUT = { ...WHOLE, subjects: ['Second'] };

test('sends what the commit reaches with its tags, and no other branch, tag or stash', async () => {
  const repo = await twoCommits();
  await repo.git('tag', '--annotate', '--message', 'Release', 'v1', 'HEAD^');
  await repo.git('switch', '--create', 'private');
  await repo.commit({ secret: '' }, 'Private');
  await repo.git('tag', 'hidden');
  await repo.git('switch', 'main');
  repo.write({ a: 'Stashed' });
  await repo.git('stash');
  const sent = await readRepository(repo.folder);
  expect([await contentsOf(sent), Object.keys(sent.tags ?? {}), said]).toEqual([WHOLE, ['v1'], '']);
  expect((await read(repo.folder, { ref: 'v1' })).files.a).toBe('Old');
});

test('reads a subfolder, a linked worktree, a detached HEAD, and bare, sparse, borrowing, shallow and partial clones', async () => {
  const repo = await twoCommits();
  const [linked, borrowing] = [tempFolder(), tempFolder()];
  await repo.git('worktree', 'add', '--detach', linked);
  await repo.git('clone', '--shared', repo.folder, borrowing);
  for (const folder of [linked, borrowing, await repo.clone('--bare'), await repo.clone('--sparse')])
    expect(await read(folder)).toEqual(WHOLE);
  for (const flags of [
    ['--depth=1'],
    ['--filter=blob:none'],
    ['--filter=tree:0'],
    ['--filter=blob:none', '--sparse'],
  ])
    expect(await read(await repo.clone(...flags))).toEqual(CUT);
  expect(said).toBe('');
  expect(await read(join(repo.folder, 'src'))).toEqual(WHOLE);
  expect(said).toMatch(/gets all of it, so name src\//);

  const stranded = await repo.clone('--filter=blob:none', '--sparse');
  await repositoryAt(stranded).git('remote', 'set-url', 'origin', join(repo.folder, 'gone'));
  await expect(read(stranded)).rejects.toThrow(/partial clone that lacks .* use a full clone/);
});

test('cuts history at its limits, and never between the parents of a merge', async () => {
  const repo = await twoCommits();
  await repo.commit({ noise: randomBytes(50_000) }, 'Heavy');
  await repo.commit({ noise: '' }, 'Light');
  await repo.git('switch', '--create', 'side', 'HEAD~3');
  await repo.commit({ side: '' }, 'Side');
  await repo.git('switch', 'main');
  await repo.git('merge', '--message', 'Merge', 'side');
  const source = await openSource(new Git(repo.folder));
  const within = async (commits: number, bytes: number) =>
    (await contentsOf(await packRepository(source, { limits: { commits, bytes } }))).subjects;
  expect(await within(2, 2 ** 20)).toEqual(['Merge']);
  expect(await within(3, 2 ** 20)).toEqual(['Light', 'Merge', 'Side']);
  const light = await within(100, 10_000);
  expect([light.includes('Light'), light.includes('Heavy')]).toEqual([true, false]);
});

test('sends uncommitted changes only when asked, never a secret, and writes nothing to the repository', async () => {
  const repo = await tempRepository({ '.gitignore': '*.log\n', staged: '', edited: '', gone: '' });
  await repo.git('config', 'core.autocrlf', 'true');
  repo.write({ staged: 'Staged' });
  await repo.git('add', 'staged');
  await repo.git('update-index', '--split-index');
  await repo.git('init', '--quiet', 'nested');
  rmSync(join(repo.folder, 'gone'));
  const unsent = { 'a.log': '', 'app/.env': 'KEY', '.convoke/token': 'KEY', 'data/token': 'KEY' };
  repo.write({ edited: 'Edited\r\n', 'new file': 'New', '.env.example': '', ...unsent });
  process.env.CONVOKE_HOME = join(repo.folder, 'data');
  const state = async () =>
    (await execa('sh', ['-c', 'find .git -type f -exec cksum {} + | sort'], { cwd: repo.folder })).stdout;
  const before = await state();

  expect((await read(repo.folder)).files.staged).toBe('');
  expect(said).toMatch(/uncommitted changes.*--uncommitted/);
  const sent = await readRepository(repo.folder, { uncommitted: true });
  expect(await contentsOf(sent)).toEqual({
    subjects: ['Add files', 'Add uncommitted changes'],
    files: {
      '.env.example': '',
      '.gitignore': '*.log\n',
      edited: 'Edited\n',
      'new file': 'New',
      staged: 'Staged',
    },
  });
  expect(said).toMatch(
    /token \(Convoke's home\)[^]*nested\/ \(a repository[^]*app\/\.env \(may hold secrets\)/,
  );
  expect(await state()).toBe(before);

  const sparse = await (await twoCommits()).clone('--sparse');
  repositoryAt(sparse).write({ a: 'Mine' });
  expect((await read(sparse, { uncommitted: true })).files).toEqual({ a: 'Mine', 'src/b': 'B' });
});

test.each(['merge', 'rebase'])('names a %s in progress, and sends no conflict markers', async (operation) => {
  const repo = await twoCommits();
  await repo.git('switch', '--create', 'side', 'HEAD^');
  await repo.commit({ a: 'Other' });
  await expect(repo.git(operation, 'main')).rejects.toThrow();
  expect((await read(repo.folder)).files.a).toMatch(/^(Other|New)$/);
  expect(said).toContain(`A ${operation} is in progress`);
  await expect(read(repo.folder, { uncommitted: true })).rejects.toThrow(/conflicts in a\. Resolve them/);
});

test('says why a folder cannot be used, and what to do', async () => {
  const repo = await twoCommits();
  const made = async (...flags: string[]) => {
    const folder = tempFolder();
    return (await repo.git('init', ...flags, folder), folder);
  };
  await expect(read(await made())).rejects.toThrow('no commit yet. Commit something first');
  const sha256 = await made('--object-format=sha256');
  await repositoryAt(sha256).commit({ a: '' });
  await expect(read(sha256)).rejects.toThrow(/SHA-256.*--files/);
  await expect(packRemote(`file://${sha256}`, 'HEAD', process.env)).rejects.toThrow('SHA-256');
  await expect(read(tempFolder())).rejects.toThrow(/not a git repository.*--files/);
  await expect(read(join(repo.folder, 'nowhere'))).rejects.toThrow('there is no folder');
  await expect(read(repo.folder, { ref: '--all' })).rejects.toThrow('no ref "--all"');
  await expect(read(repo.folder, { ref: 'main', uncommitted: true })).rejects.toThrow('on top of HEAD');
  await expect(read(await repo.clone('--bare'), { uncommitted: true })).rejects.toThrow('it is bare');
  repo.write({ 'untracked/a': '' });
  await expect(read(join(repo.folder, 'untracked'))).rejects.toThrow('has no commit of it');

  const git = new Git(repo.folder);
  const treeOf = (count: number, entry: string) =>
    git.text(['mktree'], { input: asLines(Array.from({ length: count }, (_, name) => `${entry}\t${name}`)) });
  const folder = await treeOf(1000, `100644 blob ${await repo.git('rev-parse', 'HEAD:a')}`);
  const crowded = await treeOf(MAX_ATTACHMENTS / 1000 + 1, `040000 tree ${folder}`);
  const ref = await repo.git('commit-tree', '-m', 'Crowded', crowded);
  await expect(read(repo.folder, { ref })).rejects.toThrow(/101000 files, and the limit is 100000.*--files/);
  const heavy = Array.from({ length: 65 }, () => ({ path: 'a', size: MAX_ATTACHED_BYTES / 64 }));
  expect(() => refuseTooManyBytes(heavy)).toThrow(/16640 MB, and the limit is 16384 MB/);

  process.env.GIT_TEST_ASSUME_DIFFERENT_OWNER = '1';
  await expect(read(repo.folder)).rejects.toThrow(/another user.*safe\.directory/);
});
