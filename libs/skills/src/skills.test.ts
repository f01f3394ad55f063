import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { tempFolder } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { ZipFile } from 'yazl';
import { describeSkill } from './description';
import { MAX_SKILL_BYTES } from './files';
import { bundledSkills, readSkillAt } from './folder';
import { readZip, writeZip } from './zip';

const HEADER = '---\nname: review\ndescription: Reviews things.\n---\nRead references/清单.md.\n';
const FILES = {
  'review/SKILL.md': HEADER,
  'review/references/清单.md': 'List',
  'review/scripts/run.sh': '#!/bin/sh\n',
};

function zipOf(files: Record<string, string | Buffer>, mode?: number): Promise<Buffer> {
  const zip = new ZipFile();
  for (const [path, content] of Object.entries(files)) zip.addBuffer(Buffer.from(content), path, { mode });
  zip.end();
  return buffer(zip.outputStream);
}

/** Writes names that the library would not. Both must be equally long. */
const renamed = (zip: Buffer, from: string, to: string) =>
  Buffer.from(zip.toString('latin1').replaceAll(from, to), 'latin1');
const described = (text: string, name = 'SKILL.md') =>
  describeSkill(
    new Map([name, 'prompt.md'].map((path) => [path, { bytes: Buffer.from(text), executable: false }])),
  );

test.each<[string, () => Promise<Buffer>]>([
  ['as Windows packs it', async () => renamed(await zipOf(FILES, 0), 'review/', 'review\\')],
  [
    'as macOS packs it',
    () => zipOf({ ...FILES, '__MACOSX/review/._SKILL.md': 'x', 'review/.DS_Store': 'x' }),
  ],
  [
    'with no folder around it',
    () =>
      zipOf(
        Object.fromEntries(Object.entries(FILES).map(([path, text]) => [path.slice('review/'.length), text])),
      ),
  ],
  [
    'inside a further folder',
    () =>
      zipOf({
        'main/README.md': '',
        ...Object.fromEntries(Object.entries(FILES).map(([path, text]) => [`main/${path}`, text])),
      }),
  ],
  ['as Convoke exports it', async () => writeZip(await readSkillAt(join(tempFolder(FILES), 'review')))],
])('a ZIP %s holds the same skill as the folder', async (_, pack) => {
  expect(await readZip(await pack())).toEqual(await readSkillAt(join(tempFolder(FILES), 'review')));
});

test('a name in UTF-8 is read as such, even without the flag that says so', async () => {
  const zip = await zipOf({ 'SKILL.md': HEADER, 'abc.md': '' });
  for (let at = 0; (at = zip.indexOf('PK\x01\x02', at + 1)) > 0;) zip.writeUInt16LE(0, at + 8);
  expect([...(await readZip(renamed(zip, 'abc', Buffer.from('清').toString('latin1')))).keys()]).toContain(
    '清.md',
  );
});

test.each<[string, () => Promise<Buffer>, RegExp]>([
  [
    'a path that climbs out',
    async () => renamed(await zipOf({ ...FILES, 'xx/evil': '' }), 'xx/evil', '../evil'),
    /"\.\.\/evil" leads outside/,
  ],
  [
    'an absolute path',
    async () => renamed(await zipOf({ ...FILES, xevil: '' }), 'xevil', '/evil'),
    /"\/evil" leads outside/,
  ],
  ['a link', () => zipOf({ 'SKILL.md': '/etc/passwd' }, 0o120777), /is a link/],
  ['a bomb', () => zipOf({ ...FILES, big: Buffer.alloc(MAX_SKILL_BYTES) }), /unpacks to over 64 MB/],
  [
    'a bomb that lies about its size',
    async () => {
      const zip = await zipOf({ 'SKILL.md': Buffer.alloc(2 ** 22) });
      zip.writeUInt32LE(10, zip.indexOf('PK\x01\x02') + 24);
      return zip;
    },
    /damaged/,
  ],
  ['two skills', () => zipOf({ ...FILES, 'other/SKILL.md': HEADER }), /holds 2 skills/],
  ['no skill', () => zipOf({ 'README.md': '' }), /no SKILL\.md/],
  ['no ZIP', () => Promise.resolve(Buffer.from('Hello')), /no ZIP/],
])('%s is refused with the reason', async (_, pack, reason) => {
  await expect(readZip(await pack())).rejects.toThrow(reason);
});

test('front matter is read as people write it', () => {
  const clean = described(HEADER);
  expect(
    described(
      `\uFEFF\n${HEADER.replace('name: review', 'Name: Review ').replaceAll('\n', '\r\n')}`,
      'skill.md',
    ),
  ).toEqual({ ...clean, entrypoints: ['skill.md'] });
  expect(described(HEADER.replace('Reviews things.', 'Use when: you "review"')).description).toBe(
    'Use when: you "review"',
  );
  expect(described(HEADER.replace('---\n', '---\nmetadata:\n  version: 1.10\n')).version).toBe('1.10.0');
  expect(() => described('# No header')).toThrow('must begin with its name');
  expect(() => described('---\nname: a\n---\n')).toThrow('description is missing');
});

test('skill.yaml gives the version, the entrypoints and the dependencies', () => {
  const yaml =
    'name: kit\nversion: 0.1.0\ndescription: A kit.\nentrypoints: [prompt.md]\ndependencies: [{name: base, version: ^1}]\n';
  expect(described(yaml, 'skill.yaml')).toEqual({
    name: 'kit',
    version: '0.1.0',
    description: 'A kit.',
    entrypoints: ['prompt.md'],
    dependencies: [{ name: 'base', version: '^1' }],
  });
  expect(() => described(yaml.replace('prompt.md', 'gone.md'), 'skill.yaml')).toThrow('gone.md is not there');
});

test('every bundled skill is sound', async () => {
  expect((await bundledSkills()).map((files) => describeSkill(files).name)).toEqual([
    'feishu-messenger',
    'github',
    'log-triage',
    'research-kit',
    'telegram-messenger',
  ]);
});
