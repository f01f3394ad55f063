import type { ToolContext, ToolResult } from '@convoke/agent';
import { Bus } from '@convoke/bus';
import { halts } from '@convoke/domain/actors';
import { conclusions } from '@convoke/domain/runs';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { Sandboxes } from './sandboxes';
import { Setups } from './setups';
import { timeoutOf } from './shell';
import { TaskSandbox, type Ready } from './task-sandbox';

const LOOK_EVERY_MS = 500;
/** Of those with no background process. Each holds a process and a folder. */
const MAX_IDLE = 32;
const IDLE_MS = 30 * 60_000;
const IDLE_WITH_BACKGROUND_MS = 24 * 3_600_000;

interface Held {
  run: string;
  actor: string;
  sandbox: TaskSandbox;
}

/** This runner's sandboxes: one for each agent that has used one in its present task. */
@Injectable()
export class TaskSandboxes implements OnApplicationShutdown {
  private readonly held = new Map<string, Held>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly bus: Bus,
    private readonly sandboxes: Sandboxes,
    private readonly setups: Setups,
  ) {}

  has({ run, actor }: ToolContext): boolean {
    return this.held.has(`${run.id} ${actor.id}`);
  }

  of({ run, actor }: ToolContext): TaskSandbox {
    const key = `${run.id} ${actor.id}`;
    const sandbox = this.held.get(key)?.sandbox ?? new TaskSandbox(this.sandboxes, this.setups);
    this.held.set(key, { run: run.id, actor: actor.id, sandbox });
    this.lookLater();
    return sandbox;
  }

  /**
   * For one command that was granted the network, which background commands would gain too in the task's own sandbox.
   * Its .git is read-only, since the task's has an index, a branch and stashes that could not be joined with it.
   */
  async actWithNetwork(
    context: ToolContext,
    work: (ready: Ready) => Promise<ToolResult>,
  ): Promise<ToolResult> {
    const { team, signal, actor } = context;
    const own = new TaskSandbox(this.sandboxes, this.setups, true);
    return own
      .act({ ...context, actor: { ...actor, background: [] } }, async (ready) => {
        if (ready.checkout)
          await ready.sandbox.run('chmod -R a-w .git', { signal, timeout: timeoutOf(team) });
        return work(ready);
      })
      .finally(() => own.close());
  }

  async onApplicationShutdown(): Promise<void> {
    clearTimeout(this.timer);
    await Promise.all([...this.held.keys()].map((key) => this.close(key)));
  }

  private lookLater(): void {
    if (this.timer || this.held.size === 0) return;
    const look = async () => {
      // While Redis is away, nobody can tell which tasks have ended.
      await this.closeUnneeded().catch(() => {});
      this.timer = undefined;
      this.lookLater();
    };
    this.timer = setTimeout(() => void look(), LOOK_EVERY_MS).unref();
  }

  private async closeUnneeded(): Promise<void> {
    const { read } = this.bus;
    const latestFirst = [...this.held].sort(([, a], [, b]) => b.sandbox.usedAtMs - a.sandbox.usedAtMs);
    let idle = 0;
    for (const [key, { run, actor, sandbox }] of latestFirst) {
      await sandbox.renewLayer();
      if (sandbox.isBusy) continue;
      const ends = await Promise.all([read.stored(conclusions(run)), read.stored(halts(run, actor))]);
      const idleMs = Date.now() - sandbox.usedAtMs;
      const isStale = sandbox.hasBackground
        ? idleMs > IDLE_WITH_BACKGROUND_MS
        : idleMs > IDLE_MS || ++idle > MAX_IDLE;
      if (!sandbox.isBusy && (isStale || ends.some(Boolean))) void this.close(key);
    }
  }

  private async close(key: string): Promise<void> {
    const { sandbox } = this.held.get(key) ?? {};
    this.held.delete(key);
    await sandbox?.close();
  }
}
