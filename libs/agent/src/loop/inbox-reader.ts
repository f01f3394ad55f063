import type { Bus, Change, ListRef } from '@convoke/bus';
import type { InboxItem } from '@convoke/domain/actors';

/** An actor's inbox as its turn sees it. After a commit it is taken to be empty, and the next commit's guard proves that. */
export class InboxReader {
  private items: Promise<InboxItem[]> | undefined;
  private guardedIn: Change | undefined;
  private takenIn: Change | undefined;

  constructor(
    private readonly read: Bus['read'],
    private readonly list: ListRef<InboxItem>,
  ) {}

  load(): Promise<InboxItem[]> {
    return (this.items ??= this.read.items(this.list));
  }

  /** What this change has not taken. The change is refused if more has come by its commit. */
  async unread(change: Change): Promise<InboxItem[]> {
    const items = await this.load();
    if (this.guardedIn !== change) change.guard({ guard: 'length', list: this.list, length: items.length });
    this.guardedIn = change;
    return this.takenIn === change ? [] : items;
  }

  /** Without `all`, more may come before the commit. */
  async take(change: Change, { all }: { all: boolean }): Promise<InboxItem[]> {
    const items = await (all ? this.unread(change) : this.load());
    if (items.length > 0) change.trim(this.list, items.length);
    this.takenIn = change;
    return items;
  }

  committed(): void {
    this.items = Promise.resolve([]);
  }

  forget(): void {
    this.items = undefined;
  }
}
