/** No-break and other wide or narrow spaces, which look like plain ones and mean nothing to YAML. */
const ODD_SPACE = /[^\S \t\n]/gu;
const ZERO_WIDTH = /[\u200B\u2060\uFEFF]/gu;
/** A line's indentation, dashes and key, with the spaces that follow each. */
const STRUCTURE = /^\s*(?:-\s+)*(?:[{[,]\s*)*(?:(?:"[^"]*"|'[^']*'|[^\s:#"']+)\s*:\s+)?/u;
const OPENS_BLOCK = /(?:^|[:-]\s)\s*(?:[&!]\S+\s+){0,2}[|>][+\-\d]*\s*(?:#.*)?$/u;
const FENCE = /^(\s*)(?:```|~~~)[`~\s\w-]*$/u;
const QUOTED = /"(?:[^"\\]|\\.)*"?|'[^']*'?/g;

/**
 * YAML or JSON as its author meant it, after a way through a web page, a chat or another system's editor. Every line
 * keeps its number. Odd spaces in values stay, unless the file is also laid out with them: then none is meant.
 */
export function tidyPastedYaml(text: string): string {
  const lines = withoutFence(text.replace(/^\uFEFF+/, '').split(/\r{0,2}\n|\r/));
  const isMangled = [...layoutOf(lines)].some((part) => /[^\S \t]|[\u200B\u2060]/u.test(part));
  const joined = lines.join('\n');
  return isMangled ? joined.replace(ZERO_WIDTH, '').replace(ODD_SPACE, ' ') : joined;
}

function withoutFence(lines: string[]): string[] {
  const isWritten = (line: string) => line.trim() !== '';
  const [first, last] = [lines.findIndex(isWritten), lines.findLastIndex(isWritten)];
  const [opening, closing] = [first, last].map((index) => FENCE.exec(lines[index] ?? '')?.[1]);
  // A fence that is indented further belongs to a block of text.
  const closes = closing === (opening ?? '');
  return lines.map((line, index) =>
    (index === first && opening !== undefined) || (index === last && closes) ? '' : line,
  );
}

/** The parts of each line that say where its value belongs. In a block of text, that is only the block's indentation. */
function* layoutOf(lines: string[]): Iterable<string> {
  let block: { above: number; indent?: number } | undefined;
  for (const line of lines) {
    const indent = line.length - line.trimStart().length;
    if (block && (indent > block.above || indent === line.length)) {
      if (indent < line.length) block.indent ??= Math.max(/^ */.exec(line)?.[0].length ?? 0, block.above + 1);
      yield line.slice(0, block.indent ?? block.above + 1);
      continue;
    }
    const [structure = ''] = STRUCTURE.exec(line) ?? [];
    const value = line.slice(structure.length);
    const isFlow = /^[{[]/.test(value) || /^[\s-]*[{[]|^\s*"/.test(line);
    yield isFlow ? line.replace(QUOTED, '') : structure + line.slice(line.trimEnd().length);
    const dashes = /^\s*(?:-\s+)*/.exec(line)?.[0].length ?? 0;
    block = OPENS_BLOCK.test(line) ? { above: structure.includes(':') ? dashes : indent } : undefined;
  }
}

/** Why a shell would not read a command as it looks, if it would not. What is in plain quotes is meant. */
export function lookalikeIn(command: string): string | undefined {
  const bare = command.replace(QUOTED, '').replace(/(?<=^|\s)#.*/g, '');
  // A here-document is text.
  if (bare.includes('<<')) return undefined;
  if (/[^\S \t\n\r]|[\u200B\u2060]/u.test(bare))
    return 'has a no-break or invisible space, which a shell takes for a letter; use a plain one';
  if (/(?<!\p{L})[‘’“”„]/u.test(bare))
    return 'has curly quotes, which a shell takes for letters; use straight ones';
  return undefined;
}
