import type { Change } from './change';
import type { Reader } from './reader';
import { valueOf, type ListRef, type RecordKind, type Ref, type Source } from './records';

/** A source that saves reads. A rule guards what it decides by, so a stale value costs only a retry. */
export interface SavingSource extends Source {
  forget(): void;
  committed?(change: Change, stamp: string): void;
}

/** Past this, a rule's own few reads cost less than the whole. */
const MAX_RECORDS_READ_WHOLE = 80;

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
    return space === this.space
      ? (this.records ??= this.read.wholeSpace(space, MAX_RECORDS_READ_WHOLE))
      : undefined;
  }
}

/** Remembers chosen records for one turn: those that its rules guard, and those that only it writes. */
export class TurnCache implements SavingSource {
  private readonly names = new Set<string>();
  private readonly known = new Map<string, Promise<string | null>>();

  constructor(
    private readonly read: Reader,
    private readonly space: string,
  ) {}

  /** Reads them in one command, and remembers them from then on. */
  keep(...refs: Ref<unknown>[]): Promise<(string | null)[]> {
    for (const { name } of refs) this.names.add(name);
    return Promise.all(refs.map((ref) => this.stored(ref)));
  }

  stored(ref: Ref<unknown>): Promise<string | null> {
    if (!this.keeps(ref)) return this.read.stored(ref);
    let stored = this.known.get(ref.name);
    if (!stored) {
      this.known.set(ref.name, (stored = this.read.stored(ref)));
      stored.catch(() => this.known.delete(ref.name));
    }
    return stored;
  }

  length = (list: ListRef<unknown>) => this.read.length(list);

  all = <T>(kind: RecordKind<T>, space: string) => this.read.all(kind, space);

  committed(change: Change, stamp: string): void {
    for (const each of change.writes)
      if ((each.write === 'put' || each.write === 'delete') && this.keeps(each.ref))
        this.known.set(each.ref.name, Promise.resolve(each.write === 'put' ? stamp + each.json : null));
  }

  forget(): void {
    this.known.clear();
  }

  private keeps = ({ space, name }: Ref<unknown>) => space === this.space && this.names.has(name);
}
