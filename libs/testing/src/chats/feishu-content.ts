import { Lexer, type MarkedToken, type Token } from 'marked';
import { z } from 'zod';

const buttonSchema = z.strictObject({
  tag: z.literal('button'),
  type: z.enum(['default', 'primary', 'danger']),
  text: z.strictObject({ tag: z.literal('plain_text'), content: z.string() }),
  behaviors: z.tuple([z.strictObject({ type: z.literal('callback'), value: z.looseObject({}) })]),
});
const columnSchema = z.strictObject({
  tag: z.literal('column'),
  width: z.string(),
  elements: z.array(buttonSchema),
});
const elementSchema = z.discriminatedUnion('tag', [
  z.strictObject({ tag: z.literal('markdown'), content: z.string().min(1) }),
  z.strictObject({ tag: z.literal('column_set'), columns: z.array(columnSchema) }),
]);
const cardSchema = z.strictObject({
  schema: z.literal('2.0'),
  config: z.strictObject({ update_multi: z.literal(true), enable_forward: z.boolean().optional() }),
  body: z.strictObject({ elements: z.array(elementSchema).max(200) }),
});

/** How Feishu reads a mention inside code is not documented, so it counts there too. */
const PING = /<at\s|@_all/i;

/** What a reader sees of a text or a card, and the values of its buttons. */
export function shownOf(type: string, content: string) {
  const values = new Map<string, object>();
  const code: string[] = [];
  if (type === 'text') {
    const { text } = z.strictObject({ text: z.string().min(1) }).parse(JSON.parse(content));
    return { text: text.replace(/<\/?[bius]>/g, ''), code, values, pings: PING.test(text) };
  }
  const all = (tokens: Token[], between = '') => tokens.map(one).filter(Boolean).join(between);
  function one(given: Token): string {
    const token = given as MarkedToken;
    if (token.type === 'image') throw new Error('the card has an invalid image key');
    if (token.type === 'code') code.push(token.text);
    if (token.type === 'code' || token.type === 'codespan') return token.text;
    if (token.type === 'html' || token.type === 'space') return '';
    if (token.type === 'list') return all(token.items, '\n');
    if ('tokens' in token && token.tokens) return all(token.tokens);
    return token.raw.replace(/&#(\d+);/g, (_, point: string) => String.fromCodePoint(Number(point)));
  }
  const { elements } = cardSchema.parse(JSON.parse(content)).body;
  const texts = elements.flatMap((element) => {
    if (element.tag === 'markdown') return all(Lexer.lex(element.content), '\n\n');
    for (const { text, behaviors } of element.columns.flatMap((column) => column.elements))
      values.set(text.content, behaviors[0].value);
    return [];
  });
  return { text: texts.join('\n'), code, values, pings: PING.test(content) };
}
