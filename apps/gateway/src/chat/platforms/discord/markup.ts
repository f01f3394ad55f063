import type { Dialect } from '../../core/markdown/render';

const escape = (raw: string) => raw.replace(/[\\*_~`|[\]<>]/g, '\\$&').replace(/^( *)([#-])/gm, '$1\\$2');

/** Nothing can be escaped in code, so a zero-width space keeps its backticks from ending it. */
export const MARKUP: Dialect = {
  text: escape,
  code: (raw) => (raw.includes('`') ? `\`\` ${raw.replace(/`(?=`)/g, '`\u200b')} \`\`` : `\`${raw}\``),
  block: (raw, language = '') => `\`\`\`${language}\n${raw.replace(/`(?=``)/g, '`\u200b')}\n\`\`\``,
  bold: (inner) => `**${inner}**`,
  italic: (inner) => `*${inner}*`,
  strike: (inner) => `~~${inner}~~`,
  quote: (inner) => inner.replace(/^/gm, '> '),
  link(inner, url) {
    const target = `<${url.replace(/[<>]/g, encodeURIComponent)}>`;
    return inner === escape(url) ? target : `[${inner}](${target})`;
  },
};
