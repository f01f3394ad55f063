import mammoth from 'mammoth';
import Turndown from 'turndown';
import { descendants, relationsOf, repack, xmlOf, type Parts } from './package';
import { tableOf } from './table';
import { withPlainRuns } from './word-runs';

/** Word's own limit. */
const MAX_COLUMNS = 63;

const STYLES = [
  "p[style-name='Title'] => h1:fresh",
  // These styles hold the level of a list, which the paragraph then lacks.
  "p[style-name='List Bullet 2'] => ul|ol > li > ul > li:fresh",
  "p[style-name='List Bullet 3'] => ul|ol > li > ul|ol > li > ul > li:fresh",
  "p[style-name='List Number 2'] => ul|ol > li > ol > li:fresh",
  "p[style-name='List Number 3'] => ul|ol > li > ul|ol > li > ol > li:fresh",
  'comment-reference => sup',
];

/** What is used of the elements that Turndown hands over. */
interface HtmlElement {
  nodeName: string;
  innerHTML: string;
  children: ArrayLike<HtmlElement>;
  getAttribute(name: string): string | null;
}

const rowsOf = (table: HtmlElement): HtmlElement[] =>
  Array.from(table.children).flatMap((child) => (child.nodeName === 'TR' ? [child] : rowsOf(child)));

/** A merged cell's text stands in its first place, and the others are empty. */
function gridOf(table: HtmlElement, textOf: (cell: HtmlElement) => string): string[][] {
  const rows = rowsOf(table);
  const grid = rows.map((): string[] => []);
  for (const [top, row] of rows.entries()) {
    let left = 0;
    for (const cell of Array.from(row.children)) {
      while (grid[top]?.[left] !== undefined) left++;
      const span = (name: string) => Number(cell.getAttribute(name)) || 1;
      for (const [down, covered] of grid.slice(top, top + span('rowspan')).entries())
        for (let right = 0; right < Math.min(span('colspan'), MAX_COLUMNS); right++)
          covered[left + right] = down + right === 0 ? textOf(cell) : '';
    }
  }
  return grid;
}

function markdownOf(html: string): string {
  const turndown = new Turndown({ headingStyle: 'atx', bulletListMarker: '-', br: '' });
  // The text is for a model to read and search, not to be rendered.
  turndown.escape = (text) => text;
  return (
    turndown
      .addRule('image', {
        filter: 'img',
        replacement: (_, image: HtmlElement) =>
          `[${['Image', image.getAttribute('alt')].filter(Boolean).join(': ')}]`,
      })
      .addRule('inner link', {
        filter: (node: HtmlElement) =>
          node.nodeName === 'A' && !/^[^#]/.test(node.getAttribute('href') ?? ''),
        replacement: (content) => (content === '↑' ? '' : content),
      })
      // Marks of emphasis would split the words that are searched for.
      .addRule('emphasis', { filter: ['strong', 'em'], replacement: (content) => content })
      .addRule('raised', {
        filter: 'sup',
        // Neither a note's mark nor an ordinal's ending is a power.
        replacement: (content) => (/^(\[.*|st|nd|rd|th|\s*)$/.test(content) ? content : `^{${content}}`),
      })
      .addRule('lowered', { filter: 'sub', replacement: (content) => `_{${content}}` })
      .addRule('struck out', { filter: 's', replacement: (content) => `~~${content}~~` })
      .addRule('table', {
        filter: 'table',
        replacement: (_, table: HtmlElement) =>
          `\n\n${tableOf(gridOf(table, (cell) => turndown.turndown(cell.innerHTML)))}\n\n`,
      })
      .turndown(html)
      .replace(/^( *(?:-|\d+\.)) {2,}/gm, '$1 ')
  );
}

/** The library leaves these out, and they often hold a document's date, number or status. */
function marginsOf(parts: Parts, main: string): string[] {
  const lines = relationsOf(parts, main).flatMap(({ type, part }) => {
    if (!['header', 'footer'].includes(type) || !parts.has(part)) return [];
    const paragraphs = descendants(xmlOf(parts, part), 'p').map((paragraph) =>
      descendants(paragraph, 't')
        .map(({ textContent }) => textContent)
        .join(''),
    );
    const text = paragraphs.join(' ').trim();
    return text ? [`[Page ${type}: ${text}]`] : [];
  });
  return [...new Set(lines)];
}

/** Tracked changes are shown as if accepted. */
export async function wordText(parts: Parts, main: string): Promise<string> {
  const { value: html } = await mammoth.convertToHtml(
    { buffer: await repack(new Map([...parts].map(([name, part]) => [name, withPlainRuns(part)]))) },
    {
      styleMap: STYLES,
      includeEmbeddedStyleMap: false,
      externalFileAccess: false,
      convertImage: mammoth.images.imgElement(() => Promise.resolve({ src: '' })),
    },
  );
  return [markdownOf(html), ...marginsOf(parts, main)].join('\n\n');
}
