import { runInNewContext } from 'node:vm';
import { isPdf, pdfText } from '@convoke/agent';
import { Problem } from '@convoke/contracts';
import { isProbablyReaderable, Readability } from '@mozilla/readability';
import { parseHTML } from 'linkedom';
import Turndown from 'turndown';
import type { Download } from './download';

/** Converting holds the whole process up, so it must end well within a lease. */
const CONVERSION_TIMEOUT_MS = 3000;
const TEXT = /^text\/|json|xml|javascript|yaml|^$/i;

interface Node {
  textContent: string | null;
  getAttribute(name: string): string | null;
  setAttribute(name: string, value: string): void;
  remove(): void;
}
interface Page {
  title: string;
  body: { innerHTML: string };
  querySelectorAll(selector: string): Iterable<Node>;
}

interface Row {
  children: unknown[];
  previousElementSibling: unknown;
  parentNode: Row & { nodeName: string };
}
const isFirstRow = ({ previousElementSibling: before, parentNode: parent }: Row) =>
  !before && (parent.nodeName === 'TABLE' || !parent.previousElementSibling);

export async function readable({ url, type, bytes }: Download): Promise<string> {
  if (isPdf(bytes)) return pdfText(bytes);
  if (!TEXT.test(type))
    throw new Problem('invalid', `That is a file of type ${type} (${bytes.length} bytes), not a page.`);
  const isHtml = /html/i.test(type);
  const declared = /charset=["']?([\w-]+)/i.exec(
    isHtml ? `${type} ${bytes.toString('latin1', 0, 1024)}` : type,
  )?.[1];
  const text = new TextDecoder(declared).decode(bytes);
  if (!isHtml) return text;
  try {
    return runInNewContext(
      'convert()',
      { convert: () => markdownOf(text, url) },
      { timeout: CONVERSION_TIMEOUT_MS },
    ) as string;
  } catch {
    throw new Problem('too_large', 'The page is too large or too deeply nested to be made readable.');
  }
}

function markdownOf(html: string, url: URL): string {
  // The parser does not supply the tags that HTML lets a page leave out.
  const whole = `<html><body>${html.replace(/<(!doctype|\/?(html|head|body))(\s[^<>]{0,2000})?>/gi, '')}</body></html>`;
  const page = (parseHTML(whole) as unknown as { document: Page }).document;
  const title = [...page.querySelectorAll('title')][0]?.textContent?.trim();
  for (const node of page.querySelectorAll(
    'script, style, noscript, template, svg, iframe, title, img[src^="data:"]',
  ))
    node.remove();
  for (const [selector, name] of [
    ['a[href]', 'href'],
    ['img[src]', 'src'],
  ] as const) {
    for (const node of page.querySelectorAll(selector)) {
      const written = node.getAttribute(name) ?? '';
      if (URL.canParse(written, url.href)) node.setAttribute(name, new URL(written, url).href);
    }
  }
  // An index or a table is no article, and looking for one in it would drop most of it.
  const content =
    (isProbablyReaderable(page) && new Readability(page).parse()?.content) || page.body.innerHTML;
  const turndown = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced', bulletListMarker: '-' })
    .addRule('cell', {
      filter: ['td', 'th'],
      replacement: (cell) => ` ${cell.trim().replace(/\s+/g, ' ')} |`,
    })
    .addRule('row', {
      filter: 'tr',
      replacement: (cells, row) =>
        `\n|${cells}${isFirstRow(row as Row) ? `\n${'|---'.repeat((row as Row).children.length)}|` : ''}`,
    });
  return [title && `# ${title}`, turndown.turndown(content)].filter(Boolean).join('\n\n');
}
