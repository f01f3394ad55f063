import { readdirSync } from 'node:fs';
import type { FileEntry } from '@convoke/contracts';
import { tempFolder } from '@convoke/testing';
import { describe, expect, it } from '@jest/globals';
import { openBlobStore } from './open-blob-store';
import { Files } from './files';
import { treeOf } from './tree';

const MB = 2 ** 20;
const file: FileEntry = { type: 'text', text: 'plan' };
const link = (target: string): FileEntry => ({ type: 'link', target });

const filesOf = (entries: Record<string, FileEntry> = {}, folder = tempFolder()) =>
  new Files({
    tree: treeOf(new Map(Object.entries({ 'notes/plan.md': file, ...entries }))),
    version: 1,
    store: openBlobStore({ folder }),
    prefix: 'run-1',
    maxFileBytes: MB,
  });

describe('a path', () => {
  it.each(['notes/plan.md', './notes//plan.md', '/workspace/notes/plan.md', 'a/../notes/plan.md'])(
    'finds the file when it is spelt %s',
    (path) => expect(filesOf().find(path)).toEqual({ path: 'notes/plan.md', entry: file }),
  );

  it.each(['..', '../a', 'notes/../../a', '/', '/srv/a', '/workspace/../a', '/workspace-2/a'])(
    'is refused if it is outside the workspace: %s',
    (path) => {
      expect(() => filesOf().find(path)).toThrow('is outside the workspace');
      expect(() => filesOf().target(path)).toThrow('is outside the workspace');
    },
  );

  it.each(['../..', '/', '/srv', '/workspace/..', '/workspace-2', '../up', '../root/..'])(
    'is refused if it leads outside through a link to %s',
    (target) => {
      const files = filesOf({ 'notes/door': link(target), up: link('..'), root: link('.') });
      expect(() => files.find('notes/door/a')).toThrow('is outside the workspace');
      expect(() => files.target('notes/door/a')).toThrow('is outside the workspace');
    },
  );

  it.each(['../notes', '/workspace/notes', '../alias'])('is followed through a link to %s', (target) => {
    const files = filesOf({ 'src/door': link(target), alias: link('notes') });
    expect(files.find('src/door/plan.md').path).toBe('notes/plan.md');
  });

  it('can name a link that leads outside, so that the link can be deleted', () => {
    expect(filesOf({ door: link('/srv') }).find('door', { followLast: false }).entry).toEqual(link('/srv'));
  });

  it.each([
    ['a', 'is a loop of links'],
    ['x\0y', 'has a control character'],
    ['é'.repeat(128), 'is too long'],
    ['notes', 'is a folder'],
    ['notes/plan.md/x', '"notes/plan.md" is a file'],
  ])('that cannot be written to is refused with the cause (%#)', (path, cause) => {
    expect(() => filesOf({ a: link('b'), b: link('a') }).target(path)).toThrow(cause);
  });

  it('that misses gets the likely one suggested', () => {
    expect(() => filesOf().find('Plan.md')).toThrow('Did you mean "notes/plan.md"?');
  });
});

describe('the size limit', () => {
  it('lets a file of exactly the limit through', async () => {
    const files = filesOf();
    expect(await files.read(await files.write(Buffer.alloc(MB)))).toHaveLength(MB);
  });

  it('refuses one byte more, names the setting and stores nothing', async () => {
    const folder = tempFolder();
    await expect(async () => filesOf({}, folder).write(Buffer.alloc(MB + 1))).rejects.toMatchObject({
      kind: 'too_large',
      message: expect.stringContaining('1.01 MB is over the limit of 1 MB a file (workspace.max_file_mb)'),
    });
    expect(readdirSync(folder)).toEqual([]);
  });
});
