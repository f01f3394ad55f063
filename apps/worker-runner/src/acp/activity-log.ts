import type { Identity } from '@convoke/agent';
import type { Bus } from '@convoke/bus';
import type { EventData } from '@convoke/contracts';
import { conclusions } from '@convoke/domain/runs';
import type { Secrets } from '@convoke/platform';

const FLUSH_MS = 200;
/** A plain word that has not gone on for this long is taken to be whole. */
const PLAIN_WORD = /^[\p{L}\p{Po}]+$/u;
const SILENCE_MS = 1000;
/** Of one process. What Convoke itself records of its calls and files has no such limit. */
const MAX_LOGGED_CHARS = 2_000_000;
const MAX_PENDING_WORD_CHARS = 500;

type Kind = 'acp.progress' | 'acp.message' | 'acp.tool' | 'todos.updated';
type Entry = { [T in Kind]: [type: T, data: Omit<EventData<T>, 'actor' | 'agent' | 'task'>] }[Kind];

/** Writes what an outside agent reports to its run's log, in order and a few times a second. */
export class ActivityLog {
  private pending: Entry[] = [];
  private text = '';
  private logged = 0;
  private timer: NodeJS.Timeout | undefined;
  private silence: NodeJS.Timeout | undefined;
  private writing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly bus: Bus,
    private readonly secrets: Secrets,
    private readonly identity: Pick<Identity, 'run' | 'actor'>,
  ) {}

  say(text: string): void {
    if (this.logged > MAX_LOGGED_CHARS) return;
    this.text += text;
    this.flushSoon();
  }

  add(...entry: Entry): void {
    if (this.logged > MAX_LOGGED_CHARS) return;
    this.takeText(this.text.length);
    this.pending.push(entry);
    this.flushSoon();
  }

  /** Resolves once all so far is in the log. */
  async flush(): Promise<void> {
    this.takeText(this.text.length);
    this.write();
    await this.writing;
  }

  close(): void {
    clearTimeout(this.timer);
    clearTimeout(this.silence);
    this.logged = Infinity;
  }

  private flushSoon(): void {
    clearTimeout(this.silence);
    this.timer ??= setTimeout(() => {
      // Half of a credential would not be recognised, so a word that may go on is kept back.
      const tail = /\S*$/.exec(this.text.slice(-MAX_PENDING_WORD_CHARS))?.[0] ?? '';
      this.takeText(this.text.length - (tail.length < MAX_PENDING_WORD_CHARS ? tail.length : 0));
      this.write();
      if (PLAIN_WORD.test(this.text)) this.silence = setTimeout(() => void this.flush(), SILENCE_MS);
    }, FLUSH_MS);
  }

  private takeText(length: number): void {
    const text = this.text.slice(0, Math.min(length, MAX_LOGGED_CHARS / 20));
    this.text = this.text.slice(length);
    if (text) this.pending.push(['acp.message', { text }]);
  }

  private write(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const entries: Entry[] = [];
    for (const entry of this.pending.splice(0)) {
      if (this.logged > MAX_LOGGED_CHARS) break;
      entries.push(this.secrets.redactAll(entry));
      // An event's envelope is larger than many of these.
      this.logged += JSON.stringify(entry).length + 200;
      if (this.logged > MAX_LOGGED_CHARS)
        entries.push(['acp.progress', { text: 'It reports too much, and no more of that is shown.' }]);
    }
    if (entries.length === 0) return;
    const { run, actor } = this.identity;
    const who = { actor: actor.id, agent: actor.agent, task: actor.task };
    const emit = () =>
      this.bus.transact(run.id, async (change) => {
        if (await change.get(conclusions(run.id))) return;
        for (const [type, data] of entries) change.emit(type, { ...who, ...data });
      });
    // What only shows progress is not worth failing for.
    this.writing = this.writing.then(emit).catch(() => {});
  }
}
