import { Bus } from '@convoke/bus';
import { SYSTEM, type Draft, type Principal, type Run, type RunEvent } from '@convoke/contracts';
import { runs } from '@convoke/state';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { reachesRun } from '../access/access';

const PAGE = 500;
const MAX_CURSORS = 50_000;
const CHECK_EVERY_MS = 5000;

export interface Watcher {
  /** Who it is, as they are now. Rejects once their token is no good. */
  identify(): Promise<Principal>;
  /** `run` is undefined for a change of definitions. */
  take(event: RunEvent | Draft, run: Run | undefined): void;
  /** It may have missed something, and must start again from the state. */
  drop(): void;
}

/** Every run's events as they happen, for those who reach it. Each log is read once, however many watch. */
@Injectable()
export class Feed implements OnModuleDestroy {
  private readonly watchers = new Map<Watcher, Principal>();
  private readonly followed = new LRUCache<
    string,
    { cursor: string; run?: Run; reading: Promise<void>; queued: boolean }
  >({ max: MAX_CURSORS });
  private listening: Promise<() => void> | undefined;
  private since = '0';

  constructor(private readonly bus: Bus) {
    for (const loss of ['close', '-node']) bus.redis.on(loss, () => this.dropAll());
  }

  /** Resolves, once nothing later can be missed, to what ends the watch. */
  async watch(watcher: Watcher): Promise<() => void> {
    this.watchers.set(watcher, await watcher.identify());
    const checking = setInterval(
      () =>
        void watcher.identify().then(
          (human) => this.watchers.has(watcher) && this.watchers.set(watcher, human),
          () => watcher.drop(),
        ),
      CHECK_EVERY_MS,
    );
    const stop = () => {
      clearInterval(checking);
      if (!this.watchers.delete(watcher) || this.watchers.size > 0) return;
      void this.listening?.then(
        (stopListening) => stopListening(),
        () => {},
      );
      this.listening = undefined;
    };
    await (this.listening ??= this.listen()).catch(
      (error: unknown) => (stop(), Promise.reject(error as Error)),
    );
    return stop;
  }

  onModuleDestroy(): void {
    this.dropAll();
  }

  private dropAll(): void {
    for (const watcher of this.watchers.keys()) watcher.drop();
  }

  private async listen(): Promise<() => void> {
    const { signals, keys, read } = this.bus;
    this.followed.clear();
    this.since = `${(await read.clock()) - 1}-0`;
    const stops = await Promise.all([
      signals.listen(
        keys.logChannel(),
        (space) => void ((space === SYSTEM || space.startsWith('run-')) && this.catchUp(space)),
      ),
      signals.listen(keys.draftChannel(), (json) => {
        const draft = JSON.parse(json) as Draft;
        this.catchUp(draft.run, draft);
      }),
    ]);
    return () => stops.forEach((stop) => stop());
  }

  /** Reads of one log follow one another, and a draft comes after the events before it. */
  private catchUp(space: string, draft?: Draft): void {
    const state = this.followed.get(space) ?? {
      cursor: this.since,
      reading: Promise.resolve(),
      queued: false,
    };
    this.followed.set(space, state);
    if (state.queued && !draft) return;
    state.queued = true;
    const tell = (event: RunEvent | Draft) => {
      for (const [watcher, human] of this.watchers)
        if (state.run ? reachesRun(human, state.run) : event.type === 'audited' && human.role === 'admin')
          watcher.take(event, state.run);
    };
    const readOn = async () => {
      state.queued = false;
      if (space !== SYSTEM) state.run ??= await this.bus.read.get(runs(space));
      for (let more = true; more;) {
        const entries = await this.bus.log(space, state.cursor, PAGE);
        for (const { event } of entries) tell(event);
        state.cursor = entries.at(-1)?.cursor ?? state.cursor;
        more = entries.length === PAGE;
      }
      if (draft) tell(draft);
    };
    state.reading = state.reading.then(readOn).catch(() => this.dropAll());
  }
}
