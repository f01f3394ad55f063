import { Bus } from '@convoke/bus';
import {
  SYSTEM,
  type CommandOutput,
  type Draft,
  type Principal,
  type Run,
  type RunEvent,
} from '@convoke/contracts';
import { isPartyTo, maySeeRun } from '@convoke/domain/access';
import { runs } from '@convoke/domain/runs';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { AccessWatch } from '../access/access-watch';

const PAGE = 500;
const MAX_CURSORS = 50_000;
const CHANGES_GAP_MS = 1000;

export interface Watcher {
  /** Who it is, as they are now. Rejects once their token is no good. */
  identify(): Promise<Principal>;
  /** `run` is undefined for a change of definitions, and for an approval that is all that they see of its run. */
  take(event: RunEvent | Draft, run: Run | undefined): void;
  /** Only of runs that they may see. */
  takeOutput?(output: CommandOutput): void;
  /** Something that belongs to no run has changed. It does not say what, so anyone may hear it. */
  changed?(): void;
  /** It may have missed something, and must start again from the state. */
  drop(): void;
}

interface Followed {
  cursor: string;
  run?: Run;
  reading: Promise<void>;
  queued: boolean;
  /** Who may see the run, as found since that check of everyone's access. */
  sight?: { check: number; of: WeakMap<Watcher, boolean> };
}

/** Every run's events as they happen, for those who may see it. Each log is read once, however many watch. */
@Injectable()
export class Feed implements OnModuleDestroy {
  private readonly watchers = new Map<Watcher, Principal>();
  private readonly followed = new LRUCache<string, Followed>({ max: MAX_CURSORS });
  private listening: Promise<() => void> | undefined;
  private since = '0';
  private changes: 'none' | 'told' | 'untold' = 'none';

  constructor(
    private readonly bus: Bus,
    private readonly access: AccessWatch,
  ) {
    for (const loss of ['close', '-node']) bus.redis.on(loss, () => this.dropAll());
  }

  /** Resolves, once nothing later can be missed, to what ends the watch. */
  async watch(watcher: Watcher): Promise<() => void> {
    const human = await watcher.identify();
    this.watchers.set(watcher, human);
    const stopChecking = this.access.watch({
      human,
      admit: () => watcher.identify(),
      end: () => (stop(), watcher.drop()),
    });
    const stop = () => {
      stopChecking();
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
      signals.listen(keys.logChannel(), (space) =>
        space === SYSTEM || space.startsWith('run-') ? this.catchUp(space) : this.tellOfChange(),
      ),
      signals.listen(keys.changedChannel(SYSTEM), () => this.tellOfChange()),
      signals.listen(keys.draftChannel(), (json) => {
        const draft = JSON.parse(json) as Draft | CommandOutput;
        this.catchUp(draft.run, draft);
      }),
    ]);
    return () => stops.forEach((stop) => stop());
  }

  /** The first change is told at once, and those that follow it together. */
  private tellOfChange(): void {
    if (this.changes !== 'none') return void (this.changes = 'untold');
    this.changes = 'told';
    for (const watcher of this.watchers.keys()) watcher.changed?.();
    setTimeout(() => {
      const more = this.changes === 'untold';
      this.changes = 'none';
      if (more) this.tellOfChange();
    }, CHANGES_GAP_MS).unref();
  }

  /** Reads of one log follow one another, and a draft comes after the events before it. */
  private catchUp(space: string, draft?: Draft | CommandOutput): void {
    const state: Followed = this.followed.get(space) ?? {
      cursor: this.since,
      reading: Promise.resolve(),
      queued: false,
    };
    this.followed.set(space, state);
    if (state.queued && !draft) return;
    state.queued = true;
    const readOn = async () => {
      state.queued = false;
      if (space !== SYSTEM) state.run ??= await this.bus.read.get(runs(space));
      for (let more = true; more;) {
        const entries = await this.bus.log(space, state.cursor, PAGE);
        await this.tell(
          state,
          entries.map(({ event }) => event),
        );
        state.cursor = entries.at(-1)?.cursor ?? state.cursor;
        more = entries.length === PAGE;
      }
      if (draft) await this.tell(state, [draft]);
    };
    state.reading = state.reading.then(readOn).catch(() => this.dropAll());
  }

  private async tell(state: Followed, events: (RunEvent | Draft | CommandOutput)[]): Promise<void> {
    const { bus } = this;
    const check = await this.access.checked();
    if (state.sight?.check !== check) state.sight = { check, of: new WeakMap() };
    const { run, sight } = state;
    const tellOne = async ([watcher, human]: [Watcher, Principal]) => {
      if (run && !sight.of.has(watcher)) sight.of.set(watcher, await maySeeRun(bus, human, run));
      for (const event of events) {
        if (event.type === 'output') {
          if (sight.of.get(watcher)) watcher.takeOutput?.(event);
        } else if (sight.of.get(watcher)) watcher.take(event, run);
        else if (
          event.type === 'approval.opened' || event.type === 'approval.changed'
            ? await isPartyTo(bus, human, event.data.approval)
            : !run && event.type === 'audited' && human.role === 'admin'
        )
          watcher.take(event, undefined);
      }
    };
    await Promise.all([...this.watchers].map(tellOne));
  }
}
