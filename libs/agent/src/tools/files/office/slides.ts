import type { Element } from '@xmldom/xmldom/lib/index.js';
import { childrenOf, descendants, relationsOf, xmlOf, type Parts, type Relation } from './package';
import { tableOf } from './table';

const MAX_LEVEL = 8;
/** What every slide repeats. */
const FURNITURE = ['sldNum', 'dt', 'ftr', 'hdr', 'sldImg'];

const placeholderOf = (shape: Element): string | undefined => {
  const [placeholder] = descendants(shape, 'ph');
  return placeholder && (placeholder.getAttribute('type') || 'body');
};

const paragraphText = (paragraph: Element): string =>
  childrenOf(paragraph)
    .map((run) =>
      run.localName === 'br'
        ? '\n'
        : descendants(run, 't')
            .map((text) => text.textContent)
            .join(''),
    )
    .join('');

const plainText = (element: Element): string =>
  descendants(element, 'p').map(paragraphText).join('\n').trim();

function shapeLines(shape: Element): string[] {
  const kind = placeholderOf(shape);
  if (kind && FURNITURE.includes(kind)) return [];
  if (kind === 'title' || kind === 'ctrTitle') {
    const title = plainText(shape).replaceAll('\n', ' ');
    return title ? [`# ${title}`] : [];
  }
  return descendants(shape, 'p').flatMap((paragraph) => {
    const text = paragraphText(paragraph);
    if (!text.trim()) return [];
    const [style] = childrenOf(paragraph, 'pPr');
    const has = (name: string) => childrenOf(style, name).length > 0;
    const level = Math.min(Math.max(Number(style?.getAttribute('lvl')) || 0, 0), MAX_LEVEL);
    const isItem = has('buChar') || has('buAutoNum') || (kind === 'body' && !has('buNone'));
    return [isItem ? `${'  '.repeat(level)}- ${text.replaceAll('\n', ' ')}` : text];
  });
}

/** A merged cell's other places are in the file as empty cells, so columns stay aligned. */
const tableText = (table: Element): string =>
  tableOf(childrenOf(table, 'tr').map((row) => childrenOf(row, 'tc').map(plainText)));

/** The figures that a chart was last drawn from: a row for each series. */
function chartText(chart: Element): string {
  const points = (series: Element | undefined, ...names: string[]) =>
    names.flatMap((name) => childrenOf(series, name)).flatMap((data) => descendants(data, 'pt'));
  const all = descendants(chart, 'ser');
  const indexes = [
    ...new Set(
      all.flatMap((series) =>
        points(series, 'cat', 'xVal', 'val', 'yVal').map((point) => Number(point.getAttribute('idx'))),
      ),
    ),
  ].sort((a, b) => a - b);
  const cells = (found: Element[]) => {
    const values = new Map(
      found.toReversed().map((point) => [Number(point.getAttribute('idx')), point.textContent]),
    );
    return indexes.map((index) => values.get(index) ?? '');
  };
  let heading = '';
  const rows = all.flatMap((series) => {
    const categories = ['Series', ...cells(points(series, 'cat', 'xVal'))];
    const row = [
      childrenOf(series, 'tx').flatMap((name) => descendants(name, 'v'))[0]?.textContent ?? '',
      ...cells(points(series, 'val', 'yVal')),
    ];
    const isNew = heading !== categories.join();
    heading = categories.join();
    return isNew ? [categories, row] : [row];
  });
  const [title] = childrenOf(descendants(chart, 'chart')[0], 'title');
  return `[${['Chart', title && plainText(title)].filter(Boolean).join(': ')}]\n${tableOf(rows)}`;
}

/** The part that an element names in an attribute such as `r:id`. */
function partNamedBy(element: Element | undefined, name: string, relations: Relation[]): string | undefined {
  const named = Array.from(element?.attributes ?? []).find(
    ({ prefix, localName }) => prefix && localName === name,
  );
  return relations.find(({ id }) => id === named?.value)?.part;
}

function linesIn(element: Element, parts: Parts, relations: Relation[]): string[] {
  const inner = (of: Element | undefined) =>
    childrenOf(of).flatMap((child) => linesIn(child, parts, relations));
  const linked = (attribute: string, textOf: (root: Element) => string) => {
    const part = partNamedBy(element, attribute, relations);
    return part && parts.has(part) ? [textOf(xmlOf(parts, part))] : [];
  };
  switch (element.localName) {
    case 'sp':
      return shapeLines(element);
    case 'tbl':
      return [tableText(element)];
    case 'pic':
      return [
        `[${['Image', descendants(element, 'cNvPr')[0]?.getAttribute('descr')].filter(Boolean).join(': ')}]`,
      ];
    case 'chart':
      return linked('id', chartText);
    case 'relIds':
      return linked('dm', (diagram) => `[Diagram]\n${plainText(diagram).replace(/\n+/g, '\n')}`);
    case 'AlternateContent':
      return inner(childrenOf(element)[0]);
    default:
      return inner(element);
  }
}

function notesOf(parts: Parts, relations: Relation[]): string[] {
  const part = relations.find(({ type }) => type === 'notesSlide')?.part;
  const shapes = part && parts.has(part) ? descendants(xmlOf(parts, part), 'sp') : [];
  const text = shapes
    .filter((shape) => placeholderOf(shape) === 'body')
    .map(plainText)
    .join('\n')
    .trim();
  return text ? [`Notes: ${text}`] : [];
}

/** In the order of the presentation, which is not that of the parts' names. */
export function slidesText(parts: Parts, main: string): string {
  const all = relationsOf(parts, main);
  const listed = childrenOf(childrenOf(xmlOf(parts, main), 'sldIdLst')[0]);
  return listed
    .map((entry, index) => {
      const part = partNamedBy(entry, 'id', all) ?? `slide ${index + 1}`;
      const slide = xmlOf(parts, part);
      const relations = relationsOf(parts, part);
      const hidden = /^(0|false)$/.test(slide.getAttribute('show') ?? '') ? ', hidden' : '';
      return [
        `[Slide ${index + 1}${hidden}]`,
        ...linesIn(slide, parts, relations),
        ...notesOf(parts, relations),
      ].join('\n');
    })
    .join('\n\n');
}
