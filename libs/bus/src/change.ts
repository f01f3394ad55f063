import { SUBSCRIBERS, type EventData, type EventType, type ServiceName } from '@convoke/contracts';
import { stampOf, valueOf } from './records';
import type { ListRef, RecordKind, Ref, Source, Timer, TurnRef } from './records';

export type Guard =
  | { guard: 'stamp'; ref: Ref<unknown>; stamp: string }
  | { guard: 'length'; list: ListRef<unknown>; length: number }
  | { guard: 'at most'; space: string; counter: string; limit: number }
  | { guard: 'overdue'; due: TurnRef | Timer }
  | { guard: 'lease'; turn: TurnRef; token: string }
  | { guard: 'unhandled'; mail: string }
  | { guard: 'in stream'; service: ServiceName; entry: string };

export type Write =
  | { write: 'put'; ref: Ref<unknown>; json: string }
  | { write: 'delete'; ref: Ref<unknown> }
  | { write: 'append'; list: ListRef<unknown>; json: string }
  | { write: 'trim'; list: ListRef<unknown>; from: number }
  | { write: 'add'; space: string; counter: string; amount: number }
  | { write: 'cover'; counter: string; ms: number }
  | {
      write: 'emit';
      id: string;
      type: EventType;
      data: unknown;
      traceparent: string | undefined;
      to: readonly ServiceName[];
    }
  | { write: 'wake'; turn: TurnRef }
  | { write: 'lease'; turn: TurnRef; token: string; ms: number }
  | { write: 'release'; turn: TurnRef; wakeInMs: number | null }
  | { write: 'schedule'; timer: Timer; inMs: number }
  | { write: 'unschedule'; timer: Timer }
  | { write: 'index'; index: string; member: string }
  | { write: 'unindex'; index: string; member: string }
  | { write: 'set field'; index: string; field: string; text: string | null }
  | { write: 'extend field'; index: string; field: string; text: string }
  | { write: 'handled'; mail: string }
  | { write: 'retire'; space: string }
  | { write: 'halt'; actor: string | undefined };

const keyOf = (ref: Ref<unknown>) => `${ref.space} ${ref.name}`;

/**
 * What a rule works on. It reads records through a source and collects what the rule decides, and it
 * does no I/O of its own. Each record read with `get` becomes a guard, so the decision is committed only
 * if it still holds. Time and ids are passed in.
 */
export class Change {
  readonly guards: Guard[] = [];
  /** The trace context that this change's events carry. */
  traceparent: string | undefined;
  /** The types of the events that it has emitted so far. */
  readonly events: EventType[] = [];

  private iso: string | undefined;
  private readonly effects: Write[] = [];
  private readonly read = new Map<string, Promise<string | null>>();
  private readonly written = new Map<string, Write & { write: 'put' | 'delete' }>();

  constructor(
    /** The space whose log takes the events: usually a run. */
    readonly space: string,
    private readonly source: Source,
    readonly now: number,
    readonly newId: () => string,
  ) {}

  get nowIso(): string {
    return (this.iso ??= new Date(this.now).toISOString());
  }

  get writes(): Write[] {
    return [...this.written.values(), ...this.effects];
  }

  get writtenRefs(): Ref<unknown>[] {
    return [...this.written.values()].map(({ ref }) => ref);
  }

  isWritten(ref: Ref<unknown>): boolean {
    return this.written.has(keyOf(ref));
  }

  /** A record as it is stored, whatever this change writes to it. */
  async before<T>(ref: Ref<T>): Promise<T | undefined> {
    return valueOf<T>(await this.guarded(ref));
  }

  /** Returns a copy: to change the record, `put` it. */
  async get<T>(ref: Ref<T>): Promise<T | undefined> {
    const own = this.written.get(keyOf(ref));
    if (own) return own.write === 'put' ? (JSON.parse(own.json) as T) : undefined;
    return this.before(ref);
  }

  async require<T>(ref: Ref<T>): Promise<T> {
    const value = await this.get(ref);
    if (value === undefined) throw new Error(`${ref.space} has no record ${ref.name}`);
    return value;
  }

  async stamp(ref: Ref<unknown>): Promise<string> {
    return stampOf(await this.guarded(ref));
  }

  /** Reads without a guard, for what does not change or only informs a message. */
  async peek<T>(ref: Ref<T>): Promise<T | undefined> {
    return this.isWritten(ref) ? this.get(ref) : valueOf<T>(await this.source.stored(ref));
  }

  /** Reads without a guard, and without this change's own writes. */
  peekAll<T>(kind: RecordKind<T>): Promise<T[]> {
    return this.source.all(kind, this.space);
  }

  peekLength(list: ListRef<unknown>): Promise<number> {
    return this.source.length(list);
  }

  /** What this change has appended to a list so far. */
  appended<T>({ space, name }: ListRef<T>): T[] {
    return this.effects.flatMap((each) =>
      each.write === 'append' && each.list.name === name && each.list.space === space
        ? [JSON.parse(each.json) as T]
        : [],
    );
  }

  /** What this change has added to a counter of its own space so far. For a counter of time, that is an upper bound. */
  added(counter: string): number {
    let sum = 0;
    for (const each of this.effects) {
      if (each.write === 'add' && each.counter === counter && each.space === this.space) sum += each.amount;
      if (each.write === 'cover' && each.counter === counter) sum += each.ms;
    }
    return sum;
  }

  put<T>(ref: Ref<T>, value: NoInfer<T>): void {
    this.written.set(keyOf(ref), { write: 'put', ref, json: JSON.stringify(value) });
  }

  delete(ref: Ref<unknown>): void {
    this.written.set(keyOf(ref), { write: 'delete', ref });
  }

  append<T>(list: ListRef<T>, item: NoInfer<T>): void {
    this.write({ write: 'append', list, json: JSON.stringify(item) });
  }

  /** Drops the items before `from`; a negative `from` keeps that many from the end. */
  trim(list: ListRef<unknown>, from: number): void {
    this.write({ write: 'trim', list, from });
  }

  add(counter: string, amount: number, space = this.space): void {
    if (amount !== 0) this.write({ write: 'add', space, counter, amount: Math.round(amount) });
  }

  /** Adds the last `ms` to a counter of time, less whatever part of them it already counts. */
  cover(counter: string, ms: number): void {
    if (ms >= 1) this.write({ write: 'cover', counter, ms: Math.round(ms) });
  }

  /** Writes an event to the log and to its subscribers' streams, but for those who would do nothing. Returns its id. */
  emit<T extends EventType>(type: T, data: EventData<T>, { except = [] as ServiceName[] } = {}): string {
    const to = (SUBSCRIBERS[type] ?? []).filter((service) => !except.includes(service));
    const id = this.newId();
    this.events.push(type);
    this.write({ write: 'emit', id, type, data, traceparent: this.traceparent, to });
    return id;
  }

  /** Has the actor take a turn, unless it is taking one: then it checks its inbox before it parks. */
  wake(turn: TurnRef): void {
    this.write({ write: 'wake', turn });
  }

  schedule(timer: Timer, inMs: number): void {
    this.write({ write: 'schedule', timer, inMs: Math.max(0, Math.ceil(inMs)) });
  }

  unschedule(timer: Timer): void {
    this.write({ write: 'unschedule', timer });
  }

  /** An index is a set of strings, read in reverse lexical order across all partitions. */
  index(index: string, member: string): void {
    this.write({ write: 'index', index, member });
  }

  unindex(index: string, member: string): void {
    this.write({ write: 'unindex', index, member });
  }

  /** An index can instead hold texts by name. `null` deletes one. None may have a zero byte, or only look like JSON. */
  setField(index: string, field: string, text: string | null): void {
    this.write({ write: 'set field', index, field, text });
  }

  /** Adds to the end of such a text, unless it holds that already. */
  extendField(index: string, field: string, text: string): void {
    this.write({ write: 'extend field', index, field, text });
  }

  /** Lets a space be archived once it has lain idle. It can still be read and changed. */
  retire(space: string): void {
    this.write({ write: 'retire', space });
  }

  /** Has an actor's running turn, or every one of this run, look at once whether it may go on. */
  halt(actor?: string): void {
    this.write({ write: 'halt', actor });
  }

  guard(guard: Guard): void {
    this.guards.push(guard);
  }

  write(write: Write): void {
    this.effects.push(write);
  }

  private guarded(ref: Ref<unknown>): Promise<string | null> {
    let stored = this.read.get(keyOf(ref));
    if (!stored) {
      stored = this.source.stored(ref).then((found) => {
        this.guard({ guard: 'stamp', ref, stamp: stampOf(found) });
        return found;
      });
      this.read.set(keyOf(ref), stored);
    }
    return stored;
  }
}
