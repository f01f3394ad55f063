import { escapeHtml, type Dialect } from '../../core/markdown/render';

/** Slack's marks do not reach across a line's end. */
const marked = (mark: string) => (inner: string) =>
  inner.replace(/\S(?:.*\S)?/g, (line) =>
    line.startsWith(mark) && line.endsWith(mark) ? line : `${mark}${line}${mark}`,
  );

/** Every mention is written between < and >, so escaping those, in code too, is what stops a ping. */
export const MRKDWN: Dialect = {
  // There is no escape for a mark. A word joiner, which cannot be seen, takes it off the start of its word.
  text: (raw) => escapeHtml(raw.replace(/`|(?<![\p{L}\p{N}])[*_~](?=\S)/gu, '\u2060$&')),
  code: (raw) => `\`${escapeHtml(raw).replaceAll('`', 'ˋ')}\``,
  block: (raw) => `\`\`\`\n${escapeHtml(raw).replace(/`(?=``)/g, '`\u200b')}\n\`\`\``,
  bold: marked('*'),
  italic: marked('_'),
  strike: marked('~'),
  quote: (inner) => inner.replace(/^/gm, '> '),
  link: (inner, url) => `<${escapeHtml(url).replaceAll('|', '%7C')}|${inner.replaceAll('\n', ' ')}>`,
};

/** What a person typed, from what Slack makes of it. */
export const typed = (text: string): string =>
  text
    .replace(/<([^<>|]*)(?:\|([^<>]*))?>/g, (_, target: string, label?: string) => {
      if (/^[@#]/.test(target)) return label ? `${target[0]}${label}` : target;
      if (target.startsWith('!')) return label ?? `@${target.slice(1)}`;
      if (!label) return target;
      return target.replace(/^\w+:(\/\/)?/, '') === label || target === label
        ? label
        : `${label} (${target})`;
    })
    .replaceAll('&lt;', '<')
    .replaceAll('&gt;', '>')
    .replaceAll('&amp;', '&');
