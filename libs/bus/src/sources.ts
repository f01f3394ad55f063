import type { Reader } from './reader';
import { valueOf, type ListRef, type RecordKind, type Ref, type Source } from './records';

/** A source that saves reads. A rule guards what it decides by, so a stale value costs only a retry. */
export interface SavingSource extends Source {
  forget(): void;
}

/** Past this, a rule's own few reads cost less than the whole. */
const MAX_GLANCED_RECORDS = 80;

/** Reads a small space in one command, for a rule that would otherwise read a dozen records one after another. */
export class WholeSpaceReader implements SavingSource {
  private records: Promise<Map<string, string> | undefined> | undefined;

  constructor(
    private readonly read: Reader,
    private readonly space: string,
  ) {}

  async stored(ref: Ref<unknown>): Promise<string | null> {
    const records = await this.of(ref.space);
    return records ? (records.get(ref.name) ?? null) : this.read.stored(ref);
  }

  async all<T>(kind: RecordKind<T>, space: string): Promise<T[]> {
    const records = await this.of(space);
    if (!records) return this.read.all(kind, space);
    return [...records].flatMap(([name, stored]) =>
      name.startsWith(`${kind.kind}:`) ? [valueOf(stored) as T] : [],
    );
  }

  length = (list: ListRef<unknown>) => this.read.length(list);
  forget = () => void (this.records = undefined);

  private of(space: string) {
    return space === this.space ? (this.records ??= this.read.glance(space, MAX_GLANCED_RECORDS)) : undefined;
  }
}

/** Remembers, for one turn, the records that every step guards, and the length of its inbox. */
export class TurnCache implements SavingSource {
  readonly names = new Set<string>();
  /** Each commit reports this list's length. */
  watched: ListRef<unknown> | undefined;
  private watchedLength: number | undefined;
  private readonly known = new Map<string, string | null>();

  constructor(private readonly read: Reader) {}

  async stored(ref: Ref<unknown>): Promise<string | null> {
    const remembered = this.known.get(ref.name);
    if (remembered !== undefined) return remembered;
    const stored = await this.read.stored(ref);
    if (this.names.has(ref.name)) this.known.set(ref.name, stored);
    return stored;
  }

  /** Whether the last commit left the watched list empty. */
  isEmpty = (list: ListRef<unknown>) => list.name === this.watched?.name && this.watchedLength === 0;
  length = (list: ListRef<unknown>) => (this.isEmpty(list) ? Promise.resolve(0) : this.read.length(list));
  all = <T>(kind: RecordKind<T>, space: string) => this.read.all(kind, space);
  report = (length: number) => void (this.watchedLength = length);

  forget(): void {
    this.known.clear();
    this.watchedLength = undefined;
  }
}
