export interface Query {
  /** Set if the query is no regular expression, and so is only found as plain text. */
  fault?: string;
  /** False if no line of this text can match. Far quicker than trying each. */
  mayMatch(text: string): boolean;
  /** Where the first match in a line begins, or -1. It can take exponential time. */
  indexIn(line: string): number;
}

const SPECIAL = /[\\^$.*+?()[\]{}|]/g;

/** Models seldom say whether `items[0].name` is a text or a pattern, so a line matches as either. */
export function parseQuery(query: string, ignoreCase: boolean): Query {
  const escaped = query.replace(SPECIAL, '\\$&');
  const plain = new RegExp(escaped, ignoreCase ? 'i' : '');
  const asText: Query = { mayMatch: (text) => plain.test(text), indexIn: (line) => line.search(plain) };
  if (escaped === query) return asText;
  // Other engines take these two with no flag.
  const source = query.replace(/^\(\?i\)/, '');
  const flags = (ignoreCase || source !== query ? 'i' : '') + (/\\p\{/i.test(source) ? 'u' : '');
  let pattern: RegExp;
  try {
    pattern = new RegExp(source, flags);
  } catch (error) {
    return { ...asText, fault: String(error).split(': ').at(-1) };
  }
  return {
    mayMatch: () => true,
    indexIn(line) {
      const index = line.search(pattern);
      return index < 0 ? line.search(plain) : index;
    },
  };
}
