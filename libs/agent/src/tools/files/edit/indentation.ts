const TAB_WIDTHS = [4, 2, 8];

type Shift = (indent: string) => string | undefined;

const indentOf = (line: string) => /^[ \t]*/.exec(line)?.[0] ?? '';
const isBlank = (line: string) => line.trim() === '';

/** As they are, and with the model's spaces for the file's tabs, or its tabs for the file's spaces. */
const RESPELLINGS: ((indent: string) => string)[] = [
  (indent) => indent,
  ...TAB_WIDTHS.map((width) => (indent: string) => indent.replaceAll(' '.repeat(width), '\t')),
  ...TAB_WIDTHS.map((width) => (indent: string) => indent.replaceAll('\t', ' '.repeat(width))),
];

function shiftFrom(given: string, actual: string): Shift {
  if (actual.endsWith(given)) return (indent) => actual.slice(0, actual.length - given.length) + indent;
  const surplus = given.slice(0, Math.max(0, given.length - actual.length));
  return (indent) => (indent.startsWith(surplus) ? indent.slice(surplus.length) : undefined);
}

function shifted(text: string, shift: Shift): string | undefined {
  const lines = text.split('\n').map((line) => {
    if (isBlank(line)) return line;
    const indent = shift(indentOf(line));
    return indent === undefined ? undefined : indent + line.slice(indentOf(line).length);
  });
  return lines.includes(undefined) ? undefined : lines.join('\n');
}

const indentsOf = (text: string) =>
  text.split('\n').flatMap((line) => (isBlank(line) ? [] : [indentOf(line)]));

/**
 * `old` and `new`, indented as the file's lines are. Undefined unless one shift fits every line, and all shifts that
 * fit agree on `new`: in Python or YAML, a guess would change the meaning.
 */
export function reindent(old: string, replacement: string, found: string): [string, string] | undefined {
  const [given, actual] = [indentsOf(old), indentsOf(found)];
  const fitting = RESPELLINGS.flatMap((respell, index) => {
    const shift = shiftFrom(respell(given[0] ?? ''), actual[0] ?? '');
    const whole: Shift = (indent) => shift(respell(indent));
    return given.every((indent, line) => whole(indent) === actual[line]) ? [{ whole, index }] : [];
  });
  const usesTabs = (indents: string[]) => indents.some((indent) => indent.includes('\t'));
  const needsRespelling = usesTabs(given) !== usesTabs(actual) && given.some(Boolean) && actual.some(Boolean);
  const chosen = fitting.filter(({ index }) => index > 0 === needsRespelling);
  const results = new Set(chosen.map(({ whole }) => shifted(replacement, whole)));
  const [result] = results;
  const asInFile = chosen[0] && shifted(old, chosen[0].whole);
  return results.size === 1 && result !== undefined && asInFile !== undefined
    ? [asInFile, result]
    : undefined;
}
