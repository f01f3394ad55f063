import { stripVTControlCharacters, styleText } from 'node:util';
import { costAfterTokens, plural, shellWord, spelledOut, type Cost } from '@convoke/contracts';

export const EXIT = { completed: 0, otherEnd: 1, badInput: 2, waiting: 3 } as const;

/** How the user starts Convoke, for commands that they are meant to copy. */
export let CONVOKE = process.env.npm_execpath ? 'npx convoke' : 'convoke';

/** For a flag without which those commands would not find the run. */
export const repeatInAdvice = (flag: string, value: string): void =>
  void (CONVOKE += ` ${flag} ${shellWord(value)}`);

export function brief(text: string, max = 100): string {
  const characters = [
    ...spelledOut(
      text
        .slice(0, 4 * max)
        .replace(/\s+/g, ' ')
        .trim(),
    ),
  ];
  return characters.length > max ? `${characters.slice(0, max - 1).join('')}…` : characters.join('');
}

/** A command's output without its colours, and with only the last state of a line that it redrew. */
export const plain = (text: string): string =>
  stripVTControlCharacters(text)
    .split('\n')
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .join('\n');

/** Results go to standard output, and everything else to standard error. */
export const print = (text: string): void => void process.stdout.write(`${spelledOut(text)}\n`);
export const say = (text: string): void => void process.stderr.write(`${spelledOut(text)}\n`);
export const printJson = (value: unknown): void =>
  void process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);

export const paint = (style: Parameters<typeof styleText>[0], text: string): string =>
  process.stderr.hasColors?.() ? styleText(style, text, { validateStream: false }) : text;

export function table(rows: string[][]): string {
  const widths =
    rows[0]?.map((_, column) =>
      rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
    ) ?? [];
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

export function elapsed(ms: number): string {
  if (ms < 1000) return `${(Math.max(0, ms) / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  return seconds < 60
    ? `${seconds}s`
    : `${Math.floor(seconds / 60)}m${String(seconds % 60).padStart(2, '0')}s`;
}

export const spend = (tokens: number, cost: Cost): string => plural(tokens, 'token') + costAfterTokens(cost);
