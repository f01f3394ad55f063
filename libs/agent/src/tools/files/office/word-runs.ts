import { DOMParser, type Element } from '@xmldom/xmldom/lib/index.js';
import { childrenOf } from './package';

const SIMPLE_FIELD_TAG = /<\/?w:fldSimple\b[^>]*>/g;
const EQUATION_BLOCK_TAG = /<\/?m:oMathPara\b[^>]*>/g;
const EQUATION = /<m:oMath[\s>](?:(?!<m:oMath[\s>])[^])*?<\/m:oMath>/g;

const settingOf = (element: Element, name: string): string | undefined =>
  childrenOf(element, `${element.localName}Pr`)
    .flatMap((settings) => childrenOf(settings, name))[0]
    ?.getAttribute('m:val') ?? undefined;

/** An equation on one line, much as LaTeX writes it. */
function linear(element: Element): string {
  const parts = childrenOf(element).map(linear);
  const all = (name: string) =>
    childrenOf(element).flatMap((child, at) => (child.localName === name ? [parts[at]] : []));
  const inner = parts.join('');
  switch (element.localName) {
    case 't':
      return element.textContent;
    case 'sup':
      return inner && `^{${inner}}`;
    case 'sub':
    case 'lim':
      return inner && `_{${inner}}`;
    case 'f':
      return `(${all('num').join('')})/(${all('den').join('')})`;
    case 'rad':
      return `${all('deg').join('').replace(/.+/, '[$&]')}√(${all('e').join('')})`;
    case 'd':
      return `${settingOf(element, 'begChr') ?? '('}${all('e').join(', ')}${settingOf(element, 'endChr') ?? ')'}`;
    case 'nary':
      return `${settingOf(element, 'chr') ?? '∫'}${inner}`;
    case 'mr':
      return `[${all('e').join(', ')}]`;
    case 'eqArr':
      return all('e').join('; ');
    default:
      return inner;
  }
}

function runFor(equation: string): string {
  const parser = new DOMParser({ errorHandler: { warning() {}, error() {}, fatalError() {} } });
  const text = linear(parser.parseFromString(equation, 'text/xml').documentElement);
  return `<w:r><w:t>${text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</w:t></w:r>`;
}

/** The library passes over simple fields and equations, so they are made ordinary text first. */
export function withPlainRuns(part: Buffer): Buffer {
  if (!part.includes('<w:fldSimple') && !part.includes('<m:oMath')) return part;
  const xml = part.toString().replace(SIMPLE_FIELD_TAG, '').replace(EQUATION_BLOCK_TAG, '');
  return Buffer.from(xml.replace(EQUATION, runFor));
}
