// The model plays a script, so these tests prove the runtime and not the answers.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { RunEvent, RunView } from '@convoke/contracts';
import { CFB, utils, write, type BookType } from '@e965/xlsx';
import { expect, test } from '@jest/globals';
import { ZipFile } from 'yazl';
import { Terminal } from './support/command';

const OFFICE = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';

function zipOf(parts: Record<string, string | Buffer>): Promise<Buffer> {
  const zip = new ZipFile();
  for (const [name, content] of Object.entries(parts))
    zip.addBuffer(Buffer.from(content), name, { compressionLevel: 1 });
  zip.end();
  return buffer(zip.outputStream);
}

const relations = (...targets: [type: string, target: string][]) =>
  `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">${targets
    .map(
      ([type, target], index) => `<Relationship Id="r${index}" Type="${OFFICE}/${type}" Target="${target}"/>`,
    )
    .join('')}</Relationships>`;

const math = (text: string) => `<m:r><m:t>${text}</m:t></m:r>`;
const FORMULAS = `<p><w:fldSimple w:instr="TITLE"><r><t>Acme: 10</t></r></w:fldSimple>
  <r><rPr><vertAlign w:val="superscript"/></rPr><t>2</t></r>
  <m:oMath>${math('&lt;')}<m:f><m:num><m:sSup><m:e>${math('x')}</m:e><m:sup>${math('3')}</m:sup></m:sSup></m:num>
  <m:den>${math('4')}</m:den></m:f></m:oMath></p>`;

function letter(): Promise<Buffer> {
  const paragraph = (text: string, style = 'Normal') =>
    `<p><pPr><pStyle w:val="${style}"/></pPr><r><t>${text}</t></r></p>`;
  const cell = (text: string, merge = '') => `<tc><tcPr>${merge}</tcPr>${paragraph(text)}</tc>`;
  const main = 'http://schemas.openxmlformats.org/wordprocessingml/2006/main';
  return zipOf({
    '_rels/.rels': relations(['officeDocument', 'word/document.xml']),
    'word/_rels/document.xml.rels': relations(['header', 'header1.xml']),
    'word/header1.xml': `<hdr xmlns="${main}">${paragraph('Draft')}</hdr>`,
    'word/document.xml': `<document xmlns="${main}" xmlns:w="${main}" xmlns:m="urn:math"><body>${paragraph('Costs &amp; sales', 'Heading1')}<tbl>
      <tr>${cell('Both', '<gridSpan w:val="2"/>')}${cell('Tall', '<vMerge w:val="restart"/>')}</tr>
      <tr>${cell('')}${cell('a|b_c')}${cell('', '<vMerge/>')}</tr></tbl>${FORMULAS}</body></document>`,
  });
}

function slides(): Promise<Buffer> {
  const root = (inner: string) => `<sld xmlns="urn:slides" xmlns:r="${OFFICE}">${inner}</sld>`;
  const text = (words: string) => `<p><r><t>${words}</t></r></p>`;
  const shape = (kind: string, words: string) => `<sp><ph type="${kind}"/>${text(words)}</sp>`;
  return zipOf({
    '_rels/.rels': relations(['officeDocument', '/ppt/presentation.xml']),
    'ppt/presentation.xml': root('<sldIdLst><sldId id="1" r:id="r1"/><sldId id="2" r:id="r0"/></sldIdLst>'),
    'ppt/_rels/presentation.xml.rels': relations(['slide', 'slides/1.xml'], ['slide', 'slides/2.xml']),
    'ppt/slides/1.xml': root(`<tbl><tr><tc/><tc>${text('Q1')}</tc></tr></tbl>`),
    'ppt/slides/2.xml': root(shape('title', 'Plan') + shape('body', 'Grow') + shape('sldNum', '1')),
    'ppt/slides/_rels/2.xml.rels': relations(['notesSlide', '../notes.xml']),
    'ppt/notes.xml': root(shape('body', 'Smile')),
  });
}

function workbook(bookType: BookType): Buffer {
  const sheet = utils.aoa_to_sheet([
    ['Sales'],
    [],
    [{ t: 'n', v: 46_054, z: 'dd/mm/yy' }, null, { t: 'n', v: 0.125, z: '0%' }],
    [{ t: 'n', v: 3, f: '1+2' }, 'North', bookType === 'xlsx' ? { t: 'n', f: 'A4*2' } : null],
  ]);
  sheet['!merges'] = [utils.decode_range('A1:C1')];
  const book = utils.book_new(sheet, 'Q1');
  utils.book_append_sheet(book, utils.aoa_to_sheet([['Last']]), 'Notes');
  return write(book, { type: 'buffer', bookType }) as Buffer;
}

function compoundFile(stream: string): Buffer {
  const library = CFB as {
    utils: { cfb_new(): object; cfb_add(file: object, name: string, content: Buffer): void };
    write(file: object, options: { type: 'buffer' }): Buffer;
  };
  const file = library.utils.cfb_new();
  library.utils.cfb_add(file, stream, Buffer.from('content'));
  return library.write(file, { type: 'buffer' });
}

test('the built program reads and searches Word, Excel and PowerPoint files, or says why it cannot', async () => {
  const files = {
    'letter.docx': await letter(),
    'slides.PPTX': await slides(),
    'sales.xlsx': workbook('xlsx'),
    'sales.xls': workbook('xls'),
    'sales.ods': workbook('ods'),
    'export.xls': Buffer.from('a,b'),
    'locked.xlsx': compoundFile('EncryptedPackage'),
    'old.doc': compoundFile('WordDocument'),
    'cut.docx': (await letter()).subarray(0, 300),
    'bomb.docx': await zipOf({ 'word/document.xml': Buffer.alloc(101 * 2 ** 20, ' ') }),
  };
  const calls = [
    ...Object.keys(files).map((path) => ({ tool: 'read_file', arguments: { path } })),
    { tool: 'search_files', arguments: { query: 'north|smile', glob: '*.{xlsx,PPTX}' } },
    { tool: 'edit_file', arguments: { path: 'letter.docx', old: 'Both', new: 'All' } },
  ];
  const script = { solo: [{ calls }, { say: 'Read.' }] };
  const models = { default_model: 'demo/scripted', providers: { demo: { kind: 'mock', script } } };
  const terminal = new Terminal({
    'team.json': JSON.stringify({ name: 'office', agents: [{ name: 'solo' }], models }),
    'in/empty.txt': '',
  });
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(terminal.folder, 'in', name), bytes);
  const { id } = await terminal.json<RunView>(
    'run',
    '--team',
    'team.json',
    '--files',
    'in',
    '--task',
    'Read.',
  );
  const events = await terminal.json<RunEvent[]>('replay', 'show', id);
  const results = new Map(
    events.flatMap(({ type, data }) => (type === 'tool.finished' ? [[data.call_id, data.output]] : [])),
  );
  const [word, deck, xlsx, xls, ods, ...rest] = events.flatMap(({ type, data }) =>
    type === 'tool.started' ? [results.get(data.call_id)?.replace(/^\d+\t/gm, '')] : [],
  );

  expect(word).toBe(
    '# Costs & sales\n\n| Both |  | Tall |\n| --- | --- | --- |\n|  | a\\|b_c |  |\n\nAcme: 10^{2}<(x^{3})/(4)\n\n[Page header: Draft]',
  );
  expect(deck).toBe('[Slide 1]\n# Plan\n- Grow\nNotes: Smile\n\n[Slide 2]\n|  | Q1 |\n| --- | --- |');
  expect(xlsx?.split('\n')).toEqual([
    'Sheets: Q1 (line 3), Notes (line 10)',
    '',
    '## Sheet: Q1',
    'Merged: A1:C1',
    '| Row | A | B | C |',
    '| 1 | Sales |  |  |',
    '| 3 | 2026-02-01 |  | 0.125 (13%) |',
    '| 4 | 3 | North | =A4*2 |',
    '',
    '## Sheet: Notes',
    '| Row | A |',
    '| 1 | Last |',
  ]);
  for (const other of [xls, ods])
    expect(other).toMatch(/\| 3 \| 2026-02-01 \|[^]*\| 4 \| 3 \| North \|[^]*Last/);
  expect(rest).toEqual([
    'a,b',
    expect.stringContaining('locked.xlsx is protected by a password'),
    expect.stringContaining('old.doc is in the format of Word 97-2003'),
    expect.stringContaining('cut.docx is damaged'),
    expect.stringContaining('bomb.docx unpacks to over 100 MB'),
    expect.stringMatching(/^sales\.xlsx:8: .*North.*\nslides\.PPTX:4: Notes: Smile\n.*locked\.xlsx/),
    expect.stringContaining('letter.docx is not plain text'),
  ]);
});
