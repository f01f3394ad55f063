import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import { clip } from '@convoke/contracts';

const FLUSH_MS = 300;
/** Of a burst, only the last lines are shown. */
const MAX_LINES_AT_ONCE = 20;
const MAX_LINE_CHARS = 300;
/** After this much, the run's log gets only a line now and then. */
const MAX_LOGGED_CHARS = 200_000;
const SPARSE_FLUSH_MS = 5000;
/** A line that never ends is cut from its start, far from the part that is shown. */
const MAX_PENDING_CHARS = 64_000;
const LAST_LINES = 30;
const FIRST_ERRORS = 10;
const ERROR = /\b(error|ERR!|fatal)/i;
const SILENCE_MS = 30_000;

const readable = (line: string) => clip(stripVTControlCharacters(line).trimEnd(), MAX_LINE_CHARS);

export const lastLines = (output: string, count: number): string =>
  output
    .split(/[\r\n]+/)
    .slice(-count)
    .map(readable)
    .join('\n');

/** How a command ended, and its last lines. npm and Maven name a failure's cause long before those. */
export function endOf(output: string, { withFirstErrors = false } = {}): string {
  const [ending = '', ...lines] = output.split(/[\r\n]+/);
  const earlier = withFirstErrors ? lines.slice(0, -LAST_LINES) : [];
  const errors = earlier.filter((line) => ERROR.test(line)).slice(0, FIRST_ERRORS);
  const shown = [...errors, ...(errors.length > 0 ? ['…'] : []), ...lines.slice(-LAST_LINES)];
  return [ending, ...shown.map(readable)].join('\n');
}

/** Passes on what `setup` writes while it runs, in whole lines and a few times a second. */
export class SetupReport {
  private readonly decoder = new StringDecoder();
  private pending = '';
  private logged = 0;
  private timer: NodeJS.Timeout | undefined;
  private readonly silence = setInterval(() => this.send('(still running, with no new output)'), SILENCE_MS);

  constructor(
    private readonly redact: (text: string) => string,
    private readonly send: (text: string) => void,
  ) {}

  add(chunk: Buffer): void {
    this.pending = (this.pending + this.decoder.write(chunk)).slice(-MAX_PENDING_CHARS);
    this.timer ??= setTimeout(() => this.flush(), this.isSparse ? SPARSE_FLUSH_MS : FLUSH_MS);
  }

  end(): void {
    clearTimeout(this.timer);
    this.pending += '\n';
    this.flush();
    clearInterval(this.silence);
  }

  private get isSparse(): boolean {
    return this.logged > MAX_LOGGED_CHARS;
  }

  private flush(): void {
    this.timer = undefined;
    const lines = this.redact(this.pending).split(/[\r\n]/);
    this.pending = lines.pop() as string;
    const whole = lines.filter((line) => line.trim());
    const shown = whole.slice(this.isSparse ? -1 : -MAX_LINES_AT_ONCE).map(readable);
    const text = [...(shown.length < whole.length ? ['…'] : []), ...shown].join('\n');
    this.logged += text.length;
    if (!text) return;
    this.send(text);
    this.silence.refresh();
  }
}
