import { StringDecoder } from 'node:string_decoder';
import { clip } from '@convoke/contracts';
import { readableOutput } from '@convoke/sandbox';

const SEND_MS = 500;
/** What has not changed is sent again after so many rounds, for whoever has only just begun to watch. */
const REPEAT_ROUNDS = 4;
const KEPT_CHARS = 32_000;
const MAX_LINES = 100;
const MAX_LINE_CHARS = 300;
const MAX_SENT_CHARS = 8000;

/** Passes on the last lines of a command's output while it runs. A command that ends at once costs nothing. */
export class LiveOutput {
  private readonly decoder = new StringDecoder();
  private tail = '';
  private isCut = false;
  private sent = '';
  private rounds = 0;
  private isStopped = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly redact: (text: string) => string,
    private readonly send: (text: string) => void,
  ) {}

  readonly add = (chunk: Buffer): void => {
    // What a background command has started can write on after its end.
    if (this.isStopped) return;
    const grown = this.tail + this.decoder.write(chunk);
    this.isCut ||= grown.length > KEPT_CHARS;
    this.tail = grown.slice(-KEPT_CHARS);
    this.timer ??= setInterval(() => this.flush(), SEND_MS).unref();
  };

  stop(): void {
    this.isStopped = true;
    clearInterval(this.timer);
  }

  flush(): void {
    const text = this.lastLines();
    if (!text || (text === this.sent && ++this.rounds < REPEAT_ROUNDS)) return;
    [this.sent, this.rounds] = [text, 0];
    this.send(text);
  }

  /** Only whole lines, since a part of a credential is not recognised. */
  private lastLines(): string {
    const whole = this.tail.slice(0, Math.max(this.tail.lastIndexOf('\n'), this.tail.lastIndexOf('\r')) + 1);
    const from = this.isCut ? whole.search(/[\r\n]/) + 1 : 0;
    const lines = this.redact(readableOutput(whole.slice(from)) ?? '')
      .split('\n')
      .slice(-MAX_LINES)
      // A progress bar writes over its own line.
      .map((line) => clip(line.trimEnd().split('\r').at(-1) ?? '', MAX_LINE_CHARS));
    const text = lines.join('\n');
    return text.length > MAX_SENT_CHARS
      ? text.slice(text.indexOf('\n', text.length - MAX_SENT_CHARS) + 1)
      : text;
  }
}
