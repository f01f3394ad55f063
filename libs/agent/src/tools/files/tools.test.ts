import { createReadStream, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { FileEntry } from '@convoke/contracts';
import { tempFolder } from '@convoke/testing';
import { Files, openBlobStore, storeBytes, treeOf } from '@convoke/workspace';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import type { LocalTool, SandboxFiles, ToolContext } from '../tool';
import { FILE_TOOLS } from '.';
import { globFilter } from './glob';
import { pageOf } from './page';

/** A folder stands for what commands have left. */
function sandboxAt(root: string): SandboxFiles {
  const statOf = (path: string) => statSync(join(root, path), { throwIfNoEntry: false });
  return {
    read: (path) => Promise.resolve(statOf(path)?.isFile() ? readFileSync(join(root, path)) : undefined),
    stream: (path) => createReadStream(join(root, path)),
    list(path) {
      if (!statOf(path)) return Promise.resolve(undefined);
      const inner = statOf(path)?.isFile()
        ? ['']
        : readdirSync(join(root, path), { recursive: true, encoding: 'utf8' });
      const paths = inner.map((name) => join(path, name)).filter((each) => statOf(each)?.isFile());
      return Promise.resolve(paths.map((each) => ({ path: each, size: statOf(each)?.size ?? 0 })));
    },
  };
}

async function callsOn(contents: Record<string, string | Buffer>, left?: Record<string, string>) {
  const store = openBlobStore({ folder: tempFolder() });
  const entries = new Map<string, FileEntry>();
  for (const [path, content] of Object.entries(contents))
    entries.set(path, await storeBytes(store, 'test', Buffer.from(content)));
  const files = new Files({ tree: treeOf(entries), version: 0, store, prefix: 'test', maxFileBytes: 1000 });
  const sandbox = left && sandboxAt(tempFolder(left));
  const context = {
    snapshot: {},
    agent: { allowed_tools: left ? ['run_command'] : [] },
    signal: new AbortController().signal,
    files: () => Promise.resolve(files),
    sandboxFiles: () => Promise.resolve(sandbox),
  } as unknown as ToolContext;
  return async (name: string, args: object) => {
    const tool = FILE_TOOLS.find((each) => each.name === name) as LocalTool;
    const { output, changes: [change] = [] } = await tool.run(tool.schema.parse(args), context);
    return { output, written: change?.after && (await files.read(change.after)) };
  };
}

async function toolsOn(...given: Parameters<typeof callsOn>) {
  const use = await callsOn(...given);
  return (name: string, args: object) => use(name, args).then(({ output }) => output, String);
}

const wide = (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le');
test.each<[string, (text: string) => Buffer]>([
  ['CRLF and a BOM', (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`)],
  ['lone CRs', (text) => Buffer.from(text.replaceAll('\n', '\r'))],
  ['mixed line ends', (text) => Buffer.from(text.replace('\n', '\r\n'))],
  ['UTF-16', (text) => wide(text.replaceAll('\n', '\r\n'))],
  ['big-endian UTF-16', (text) => wide(text).swap16()],
])('a file with %s is searched, and keeps its form when it is edited or rewritten', async (_, save) => {
  const [before, after] = ['name;city\nZoë;Köln\nend\n', 'name;city\nZoë;東京\nend\n'];
  const use = await callsOn({ 'a.csv': save(before) });
  expect((await use('search_files', { query: 'köln$' })).output).toBe('a.csv:2: Zoë;Köln');
  expect((await use('edit_file', { path: 'a.csv', old: 'Köln', new: '東京' })).written).toEqual(save(after));
  expect((await use('write_file', { path: 'a.csv', content: after })).written).toEqual(save(after));
});

test('a line is found and read in a log of any size', async () => {
  const filler = `${'x'.repeat(999)}\n`;
  const use = await toolsOn({
    'big.log': Buffer.concat([Buffer.alloc(70_000_000, filler), Buffer.from('the needle\n')]),
  });
  expect(await use('search_files', { query: 'needle' })).toBe('big.log:70001: the needle');
  expect(await use('read_file', { path: 'big.log', line: 70_001 })).toBe('70001\tthe needle');
  expect(await use('read_file', { path: 'big.log', line: 2 })).toMatch(
    /\n\[Lines 2 to 16\. Read on with line=17\]$/,
  );
});

test('a file that is streamed is searched and read as the same lines are in a small one', async () => {
  // A long line fills most of a chunk of the stream, so matches and their context lie across chunks.
  const linesOf = (hits: boolean[], length: number) =>
    hits.map((hit, n) => `${hit ? 'hit' : 'mis'} ${n} ${'é'.repeat(length)}\r\n`).join('');
  const hits = fc.array(fc.boolean(), { minLength: 24, maxLength: 24 });
  const check = fc.asyncProperty(
    hits,
    fc.nat(3),
    fc.constantFrom<(text: string) => Buffer | string>(String, wide),
    async (which, context, save) => {
      const [small, large] = await Promise.all(
        [400, 30_000].map((length) => toolsOn({ a: save(linesOf(which, length)) })),
      );
      const search = { query: 'hit', context };
      expect(await large?.('search_files', search)).toBe(await small?.('search_files', search));
      expect(await large?.('read_file', { path: 'a', line: 24, column: 29_000 })).toBe(
        `24\t${'é'.repeat(1008)}`,
      );
    },
  );
  await fc.assert(check, { seed: 1, numRuns: 12 });
});

test('read_file numbers a range of lines, however the file was saved', async () => {
  const text = '\uFEFFone\r\n\r\n  thrée\r\nfour\r\n';
  const use = await toolsOn({
    utf8: text,
    mac: text.replaceAll('\n', ''),
    le: wide(text.slice(1)),
    be: wide(text.slice(1)).swap16(),
    latin: Buffer.from('é', 'latin1'),
    bin: '\0',
  });
  for (const path of ['utf8', 'mac', 'le', 'be'])
    expect(await use('read_file', { path, line: 2, limit: 2 })).toBe(
      '2\t\n3\t  thrée\n[Lines 2 to 3 of 4. Read on with line=4]',
    );
  expect(await use('read_file', { path: 'utf8', line: 5 })).toContain('has only 4 lines');
  expect(await use('read_file', { path: 'latin' })).toContain('not UTF-8');
  expect(await use('write_file', { path: 'latin', content: '\uFFFD!' })).toContain('was not written');
  expect(await use('read_file', { path: 'bin' })).toContain('is binary');
  expect(await use('edit_file', { path: 'latin', old: 'é', new: 'e' })).toContain('would damage it');
});

test('following the hints reads every character once', () => {
  const line = fc.tuple(
    fc.constantFrom('a', 'b😀'),
    fc.constantFrom(0, 1, 900, 15_999, 16_000, 16_001, 33_000),
  );
  const check = fc.property(fc.array(line, { minLength: 1, maxLength: 6 }), fc.nat(3), (lines, limit) => {
    const text = lines.map(([unit, times]) => `${unit.repeat(times)}\n`).join('');
    let read = '';
    for (let at: RegExpExecArray | null | undefined; at !== null;) {
      const page = pageOf('a', text, {
        line: Number(at?.[1]),
        column: Number(at?.[2]),
        limit,
        numbers: true,
      });
      expect(page.length).toBeLessThan(16_200);
      at = /\n\[.*line=(\d+)(?:, column=(\d+))?\]$/.exec(page);
      const body = page.slice(0, at?.index).replace(/^\d+\t/gm, '');
      read += at?.[2] ? body.slice(0, -1) : `${body}\n`;
    }
    expect(read === text).toBe(true);
  });
  fc.assert(check, { seed: 1, numRuns: 100 });
});

test('search_files prints context as grep does, and takes a file, a glob and a letter case', async () => {
  const use = await toolsOn({
    'src/a.ts': 'a\n  Hit\n  hit\nb\nc\nd\n\thit\n',
    'src/deep/b.tsx': 'hit(items[0])\r\n',
    'c.md': 'hit',
  });
  const search = (args: object) => use('search_files', { query: 'hit', ...args });
  expect((await search({ path: 'src/a.ts', context: 1 })).replaceAll('src/a.ts', '').split('\n')).toEqual([
    '-1- a',
    ':2:   Hit',
    ':3:   hit',
    '-4- b',
    '--',
    '-6- d',
    ':7: \thit',
  ]);
  expect(await search({ query: 'Hit', ignore_case: false })).toBe('src/a.ts:2:   Hit');
  expect(await search({ glob: '!src' })).toBe('c.md:1: hit');
  for (const query of ['hit(', 'items[0]', '\\d\\]\\)$'])
    expect(await search({ query })).toBe('src/deep/b.tsx:1: hit(items[0])');
  expect(await search({ glob: '*.go' })).toContain('fits none of the 3 files');
});

test.each([
  ['*.ts', '', ['a.ts', 'src/.b.ts', 'src/test/c.ts']],
  ['*.{md,tsx}', '', ['src/d.tsx', 'x.ts/e.md']],
  ['*.md, *.tsx', '', ['src/d.tsx', 'x.ts/e.md']],
  ['src/*.ts', '', ['src/.b.ts']],
  ['/*.ts', '', ['a.ts']],
  ['*.ts !test', '', ['a.ts', 'src/.b.ts']],
  ['test/', '', ['src/test/c.ts']],
  ['test/*', 'src', ['src/test/c.ts']],
  ['src/test/**', 'src', ['src/test/c.ts']],
])('the glob %j in %j fits %j', (glob, folder, expected) => {
  const paths = ['a.ts', 'src/.b.ts', 'src/test/c.ts', 'src/d.tsx', 'x.ts/e.md'];
  expect(paths.filter((path) => path.startsWith(folder)).filter(globFilter(glob, folder))).toEqual(expected);
});

test('search_files says what it left out, and stops a pattern that takes too long', async () => {
  const use = await toolsOn(
    {
      'a.js': `${'x'.repeat(300_000)} hit ${'x'.repeat(5000)}`,
      'b.txt': 'hit\n'.repeat(120),
      'c.txt': `${'miss\n'.repeat(100_000)}hit\n`,
      'd.bin': 'hit\0',
      'e.docx': 'PK\x03\x04hit',
    },
    {},
  );
  const lines = (await use('search_files', { query: 'hit' })).split('\n');
  expect(lines[0]).toMatch(/^a\.js:1: …x+ hit x+…$/);
  expect(lines.slice(100)).toEqual([
    '[22 more matches in 2 files: b.txt (21), c.txt (1). Narrow the query, path or glob.]',
    expect.stringContaining('1 long line cut'),
    '[Not searched, binary: d.bin.]',
    '[Not searched, unreadable (read_file says why): e.docx.]',
    expect.stringContaining('Ignored folders'),
  ]);
  expect(await use('search_files', { query: '(x+)+y' })).toContain('takes too long');
});

test('what only the sandbox holds is read, listed and searched, but not edited', async () => {
  const use = await toolsOn(
    { 'a.js': 'own' },
    { 'a.js': 'stale', 'node_modules/x/index.js': 'one\ntwo', 'opt/go/y.go': 'two' },
  );
  const fromSandbox = (text: string) => `${text}\n[From your sandbox, not the workspace.]`;
  expect(await use('read_file', { path: 'a.js' })).toBe('1\town');
  expect(await use('read_file', { path: '/workspace/node_modules/x/index.js', line: 2 })).toBe(
    fromSandbox('2\ttwo'),
  );
  expect(await use('list_files', { path: 'node_modules/' })).toBe(
    fromSandbox('node_modules/x/index.js (7 bytes)'),
  );
  expect(await use('search_files', { query: 'two', path: '/opt', glob: 'go/*' })).toBe(
    fromSandbox('/opt/go/y.go:1: two'),
  );
  expect(await use('edit_file', { path: 'node_modules/x/index.js', old: 'one', new: '1' })).toContain(
    'would not be saved',
  );
  expect(await use('read_file', { path: 'node_modules' })).toContain('is a folder');
  expect(await use('read_file', { path: 'src/a.js' })).toContain('Did you mean "a.js"?');
  for (const path of ['../opt/go/y.go', '/opt/none'])
    expect(await use('read_file', { path })).toContain('outside the workspace');
});
