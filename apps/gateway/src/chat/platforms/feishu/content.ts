import { HTML, PLAIN, render, type Dialect } from '../../core/markdown/render';
import { fenced } from '../../core/markdown/split';
import type { Button } from '../../core/platform/platform';
import type { ButtonValue } from './events';

/** A request with a card has at most 30 KB. The rest is for buttons, and for the styles that Feishu adds before it counts. */
const MAX_MARKDOWN_BYTES = 24_000;

export interface Content {
  msg_type: 'text' | 'interactive' | 'file';
  content: string;
}

/** For where nothing can be escaped. A word joiner keeps a mention from being one, and cannot be seen. */
const unpinging = (text: string) => text.replace(/<(?=\s*(?:at|person)\b)|@(?=_all)/gi, '$&\u2060');

/** A card's Markdown takes no backslashes, only entities. A final "!" would make an image of a link after it. */
const escaped = (text: string) =>
  text.replace(/[&<>*_~`[\]\\#|]|^[-+=]|!$/gm, (character) => `&#${character.charCodeAt(0)};`);

const CARD: Dialect = {
  text: escaped,
  code: (raw) => (raw.includes('`') ? escaped(raw) : `\`${unpinging(raw)}\``),
  // In a list, the fence would not be at the start of its line.
  block: (raw, language) => `\n${fenced(unpinging(raw), language)}`,
  bold: (inner) => `**${inner}**`,
  italic: (inner) => `*${inner}*`,
  strike: (inner) => `~~${inner}~~`,
  quote: (inner) => inner.replace(/^/gm, '> '),
  link: (inner, url) =>
    `[${inner}](${url.replace(/[()<>\\`]/g, (character) => `%${character.charCodeAt(0).toString(16)}`)})`,
};

/** Differs from plain text wherever a text message would lose something. */
const MARKED: Dialect = { ...HTML, text: (raw) => raw, link: (inner, url) => (inner === url ? url : '<a>') };

/** A text message reads tags of its own, and has no way to escape them. */
export function isPlain(markdown: string): boolean {
  return !/<\/?[a-z]|\]\(/i.test(render(markdown, MARKED));
}

/** The content is JSON inside JSON, so it is escaped twice. */
export const fits = (markdown: string): boolean =>
  Buffer.byteLength(JSON.stringify(JSON.stringify(render(markdown, CARD)))) <= MAX_MARKDOWN_BYTES;

export const textOf = (markdown: string): Content => ({
  msg_type: 'text',
  content: JSON.stringify({ text: unpinging(render(markdown, PLAIN)) }),
});

export function cardOf(markdown: string, buttons: Button[] = [], thread?: string): Content {
  const columns = buttons.map(({ label, value }) => ({
    tag: 'column',
    width: 'auto',
    elements: [
      {
        tag: 'button',
        type: label === 'Approve' ? 'primary' : 'danger',
        text: { tag: 'plain_text', content: label },
        behaviors: [{ type: 'callback', value: { press: value, thread } satisfies ButtonValue }],
      },
    ],
  }));
  const elements = [
    { tag: 'markdown', content: render(markdown, CARD).trim() },
    ...(columns.length > 0 ? [{ tag: 'column_set', columns }] : []),
  ];
  const config = { update_multi: true, enable_forward: columns.length === 0 };
  return { msg_type: 'interactive', content: JSON.stringify({ schema: '2.0', config, body: { elements } }) };
}
