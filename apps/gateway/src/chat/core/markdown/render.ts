import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';

/** How one platform writes each thing. `text`, `code` and `block` get raw text, and the others what is already rendered. */
export interface Dialect {
  text(raw: string): string;
  code(raw: string): string;
  block(raw: string, language: string | undefined): string;
  bold(inner: string): string;
  italic(inner: string): string;
  strike(inner: string): string;
  quote(inner: string): string;
  /** `url` is raw, and always http or https. */
  link(inner: string, url: string): string;
}

export const escapeHtml = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** The HTML that both Telegram and Matrix take, with line breaks left as they are. */
export const HTML: Dialect = {
  text: escapeHtml,
  code: (raw) => `<code>${escapeHtml(raw)}</code>`,
  block: (raw, language) =>
    `<pre><code${language ? ` class="language-${language}"` : ''}>${escapeHtml(raw)}</code></pre>`,
  bold: (inner) => `<b>${inner}</b>`,
  italic: (inner) => `<i>${inner}</i>`,
  strike: (inner) => `<s>${inner}</s>`,
  quote: (inner) => `<blockquote>${inner}</blockquote>`,
  link: (inner, url) => `<a href="${escapeHtml(url).replaceAll('"', '%22')}">${inner}</a>`,
};

const same = (text: string) => text;
export const PLAIN: Dialect = {
  text: same,
  code: same,
  block: same,
  bold: same,
  italic: same,
  strike: same,
  quote: same,
  link: (inner, url) => (inner === url ? url : `${inner} (${url})`),
};

/** HTML in the Markdown is shown as text, an image as a link, and a link to anything but the web as text. */
export function render(markdown: string, dialect: Dialect): string {
  const inline = (tokens: Token[] = []): string => tokens.map((token) => one(token, true)).join('');
  const blocks = (tokens: Token[], quoted: boolean, between = '\n\n'): string =>
    tokens
      .map((token) => one(token, quoted))
      .filter(Boolean)
      .join(between);

  function one(given: Token, quoted: boolean): string {
    const token = given as MarkedToken;
    switch (token.type) {
      case 'space':
        return '';
      case 'br':
        return '\n';
      case 'heading':
      case 'strong':
        return dialect.bold(inline(token.tokens));
      case 'em':
        return dialect.italic(inline(token.tokens));
      case 'del':
        return token.raw.startsWith('~~') ? dialect.strike(inline(token.tokens)) : dialect.text(token.raw);
      case 'codespan':
        return dialect.code(token.text);
      case 'code':
        return dialect.block(token.text || ' ', /^[\w+#-]{1,30}/.exec(token.lang ?? '')?.[0]);
      case 'table':
        return dialect.block(token.raw.trim(), undefined);
      case 'blockquote':
        // Telegram refuses a quote inside a quote.
        return quoted ? blocks(token.tokens, true) : dialect.quote(blocks(token.tokens, true));
      case 'list':
        return token.items.map((item, index) => listItem(token, item, index, quoted)).join('\n');
      case 'link':
      case 'image':
        if (!/^https?:\/\/\S+$/i.test(token.href)) return dialect.text(token.raw);
        return dialect.link(
          token.type === 'link' && token.text ? inline(token.tokens) : dialect.text(token.text || token.href),
          token.href,
        );
      case 'paragraph':
      case 'text':
        return token.tokens ? inline(token.tokens) : dialect.text(token.raw);
      case 'escape':
        return dialect.text(token.raw.slice(1));
      default:
        return dialect.text(token.type === 'html' && !token.block ? token.raw : token.raw.trimEnd());
    }
  }

  function listItem(
    { ordered, start }: Tokens.List,
    item: Tokens.ListItem,
    index: number,
    quoted: boolean,
  ): string {
    const mark = item.task ? (item.checked ? '☑' : '☐') : ordered ? `${Number(start) + index}.` : '•';
    const parts = item.tokens.map((token) =>
      token.type === 'list' ? one(token, quoted).replace(/^(?=[•☑☐]|\d+\. )/gm, '    ') : one(token, quoted),
    );
    return `${dialect.text(mark)} ${parts.filter(Boolean).join('\n')}`;
  }

  return blocks(Lexer.lex(markdown), false);
}
