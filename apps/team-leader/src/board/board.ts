import type { Change, Timer, TurnRef, TurnState } from '@convoke/bus';
import { Problem, type Run, type Snapshot, type Team } from '@convoke/contracts';
import { actors, deliver, type ActorAddress } from '@convoke/domain/actors';
import {
  delegationCounts,
  NO_DELEGATIONS,
  inOrder,
  taskFolder,
  tasks,
  announceTask,
  type DelegationCounts,
  type Task,
} from '@convoke/domain/board';
import { conclusions, runs, snapshots } from '@convoke/domain/runs';
import { writeTaskFiles } from '@convoke/domain/workspaces';
import { endWait } from './waiting';

export { DEADLINE_TIMER } from '@convoke/domain/board';

/** What the rules need to know of the world outside the run's records. */
export interface Surroundings {
  recall(team: Team, run: Run, request: string): Promise<string>;
  turnState(turn: TurnRef): Promise<TurnState>;
  /** Whether any process is alive that could take the turn. */
  isServed(turn: TurnRef): Promise<boolean>;
}

interface News {
  to: ActorAddress;
  call_id: string | null;
  text: string;
  failed: boolean;
}

/** How a task counts on its delegator's desk. A review counts through the task that it reviews. */
export function tallyOf(task: Task | undefined): Pick<DelegationCounts, 'open' | 'moving'> {
  if (!task || task.reviews) return { open: 0, moving: 0 };
  const atWork = ['assigned', 'in_progress', 'in_review'].includes(task.status);
  return { open: Number(atWork || task.status === 'pending'), moving: Number(atWork || task.place !== null) };
}

/**
 * One run's board for the length of one change. Rules alter the tasks that it hands out, and it writes back
 * those that changed, so the cost of a command does not depend on how many tasks there are.
 */
export class Board {
  private readonly loaded = new Map<string, { task: Task; stored: Task | undefined }>();
  private readonly news: News[] = [];
  /** Written with the change, as one version of the workspace. */
  readonly files: Record<string, string> = {};

  private constructor(
    readonly change: Change,
    readonly surroundings: Surroundings,
    readonly run: Run,
    readonly snapshot: Snapshot,
    readonly concluded: boolean,
  ) {}

  static async apply<T>(
    change: Change,
    surroundings: Surroundings,
    rule: (board: Board) => Promise<T>,
  ): Promise<T> {
    const { space } = change;
    const [run, snapshot, conclusion] = await Promise.all([
      change.peek(runs(space)),
      change.peek(snapshots(space)),
      change.get(conclusions(space)),
    ]);
    if (!run || !snapshot) throw new Problem('not_found', `There is no run ${space}.`);
    const board = new Board(change, surroundings, run, snapshot, conclusion !== undefined);
    const result = await rule(board);
    await board.writeBack();
    return result;
  }

  async find(id: string): Promise<Task | undefined> {
    if (!this.loaded.has(id)) {
      const task = await this.change.get(tasks(this.run.id, id));
      if (task) this.loaded.set(id, { task, stored: await this.change.get(tasks(this.run.id, id)) });
    }
    return this.loaded.get(id)?.task;
  }

  async task(id: string): Promise<Task> {
    const task = await this.find(id);
    if (!task) throw new Error(`${this.run.id} has no ${id}`);
    return task;
  }

  /** For looking only: to change one of them, ask for it by its id. */
  async all(): Promise<Task[]> {
    const others = (await this.change.peekAll(tasks)).filter(({ id }) => !this.loaded.has(id));
    return inOrder([...others, ...[...this.loaded.values()].map(({ task }) => task)]);
  }

  add(task: Task): void {
    this.loaded.set(task.id, { task, stored: undefined });
  }

  /** An actor's tally, as it stands with this change. */
  async desk(actor: string): Promise<DelegationCounts> {
    const desk = (await this.change.get(delegationCounts(this.run.id, actor))) ?? { ...NO_DELEGATIONS };
    for (const { task, stored } of this.loaded.values()) {
      if (task.delegator.id !== actor) continue;
      desk.open += tallyOf(task).open - tallyOf(stored).open;
      desk.moving += tallyOf(task).moving - tallyOf(stored).moving;
      desk.awaited = [
        ...desk.awaited.filter((id) => id !== stored?.call_id),
        ...(task.call_id ? [task.call_id] : []),
      ];
    }
    return desk;
  }

  /** Puts a task's present state in the log and in its folder. */
  announce(task: Task): void {
    Object.assign(this.files, announceTask(this.change, this.run, task));
  }

  write(task: Task, name: string, text: string): string {
    const path = `${taskFolder(this.run.id, task.id)}/${name}`;
    this.files[path] = text;
    return path;
  }

  /** Tells a task's delegator. The first news answers its `delegate` call, if it made one. */
  report(task: Task, text: string, failed: boolean): void {
    if (task.reviews) return;
    this.news.push({ to: task.delegator, call_id: task.call_id, text, failed });
    task.call_id = null;
  }

  answer(to: ActorAddress, call_id: string | null, output: string, failed = false): void {
    if (call_id) deliver(this.change, to, { type: 'call result', call_id, output, failed });
  }

  timer(kind: string, id: string): Timer {
    return { service: 'team-leader', kind, run: this.run.id, id };
  }

  /** Its model is not called until every result of one reply is in, so only the last has to wake it. */
  private async waitsForMore({ id }: ActorAddress, desk: DelegationCounts | undefined): Promise<boolean> {
    const actor = desk?.awaited.length ? await this.change.peek(actors(this.run.id, id)) : undefined;
    return actor?.calls.some((call) => !call.detached && desk?.awaited.includes(call.id)) ?? false;
  }

  private async writeBack(): Promise<void> {
    const { change, run } = this;
    const changed = [...this.loaded.values()].filter(
      ({ task, stored }) => JSON.stringify(task) !== JSON.stringify(stored),
    );
    const delegators = new Set(changed.map(({ task }) => task.delegator.id));
    const tallies = new Map<string, DelegationCounts>();
    for (const actor of delegators) tallies.set(actor, await this.desk(actor));
    for (const entry of changed) {
      change.put(tasks(run.id, entry.task.id), entry.task);
      entry.stored = entry.task;
    }
    for (const [actor, desk] of tallies) change.put(delegationCounts(run.id, actor), desk);
    if (Object.keys(this.files).length > 0) writeTaskFiles(change, this.files);
    if (this.concluded) return;

    // Good news that comes while other tasks are running is read later, and costs no model call of its own.
    for (const { to, ...news } of this.news) {
      const urgent = news.failed || !tallies.get(to.id)?.moving;
      const frees = news.call_id !== null && !(await this.waitsForMore(to, tallies.get(to.id)));
      deliver(change, to, { type: 'task news', ...news, urgent }, urgent || frees);
    }
    for (const [actor, { waiter, moving }] of tallies)
      if (waiter && moving === 0) await endWait(this, actor, 'No task is running.');
  }
}
