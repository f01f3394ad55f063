// eslint-disable-next-line no-control-regex -- Test runners colour their output.
const COLOURS = /\u001b\[[\d;]*m/g;

/** A command's output without its colours, and with the last state of each line that was drawn over, as a progress bar is. */
export const terminalText = (output: string): string =>
  output
    .replace(COLOURS, '')
    .split('\n')
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .join('\n')
    .trimEnd();
