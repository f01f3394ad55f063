import { EventEmitter } from 'node:events';
import type { CommandReport } from './connection';
import { Output } from './output';

const MAX_OUTPUT_MB = 64;

/** `output` begins with a line that says how the command ended. */
export interface Finished {
  passed: boolean;
  output: string;
}

/** One command in a sandbox, from its start to its end. It emits `output` with each piece that it writes. */
export class Command extends EventEmitter<{ output: [Buffer] }> {
  /** How it ended: "Exit code 0." Undefined while it runs. */
  ending: string | undefined;
  passed = false;
  /** It left processes behind, which ended with it. */
  hadStrays = false;
  readonly ended: Promise<void>;
  private markEnded = () => {};
  private unread = new Output();
  private bytes = 0;
  private stoppedFor: string | undefined;

  constructor(private readonly kill: () => void) {
    super();
    this.ended = new Promise((resolve) => (this.markEnded = resolve));
  }

  get hasNewOutput(): boolean {
    return this.unread.bytes > 0;
  }

  /** What it has written since this was last called. */
  takeOutput(): string {
    const text = this.unread.toString();
    this.unread = new Output();
    return text;
  }

  /** Ends it and all that it started. */
  stop(why: string): void {
    this.stoppedFor ??= why;
    this.kill();
  }

  take(report: CommandReport): void {
    if (report.type === 'exit') {
      this.hadStrays = report.strays && !this.stoppedFor;
      const { code, signal } = report;
      return this.end(code === null ? `Killed by ${signal}.` : `Exit code ${code}.`, code === 0);
    }
    const chunk = Buffer.from(report.bytes, 'base64');
    this.unread.add(chunk);
    this.emit('output', chunk);
    if ((this.bytes += chunk.length) > MAX_OUTPUT_MB * 2 ** 20 && !this.stoppedFor)
      this.stop(`Stopped after ${MAX_OUTPUT_MB} MB of output.`);
  }

  end(ending: string, passed = false): void {
    if (this.ending) return;
    this.ending = this.stoppedFor ?? ending;
    this.passed = passed && !this.stoppedFor;
    this.markEnded();
  }
}
