import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Deletions, type Bus } from '@convoke/bus';
import { eraseRecoveryCopies, keepSpareBase, roomIn } from '@convoke/host';
import type { Home } from '../home';

const REST_MS = 20_000;
/** A deleted run's last events may lie in a stream for this long. A rewrite made sooner is made once more. */
const SETTLE_MS = 10_000;
const LOOK_EVERY_MS = 50;

/** Takes what was deleted off the home's disk. Redis's log keeps every write until it is rewritten. */
export class Erasure {
  private readonly deletions: Deletions;
  private readonly cursorKey: string;
  private restUntil = 0;

  constructor(
    private readonly home: Home,
    private readonly redis: Bus['redis'],
    prefix: string,
  ) {
    this.deletions = new Deletions(redis, prefix);
    this.cursorKey = `erased:${prefix}`;
  }

  /** At a stop, no later look can be waited for. */
  async look({ stopping = false } = {}): Promise<void> {
    if (!stopping && Date.now() < this.restUntil) return;
    const startMs = Date.now();
    const deleted = await this.deletions.after((await this.redis.get(this.cursorKey)) ?? '0');
    if (deleted.length === 0) return;
    const folder = this.home.at('redis');
    const spaces = new Set(deleted.map(({ space }) => space));
    try {
      await eraseRecoveryCopies(folder);
      this.eraseCheckpoints(spaces);
      this.eraseLogLines(spaces);
      await this.rewriteLog(folder);
      await keepSpareBase(folder, 0);
    } finally {
      this.restUntil = Date.now() + REST_MS;
    }
    const last = deleted.findLast(({ atMs }) => stopping || atMs < startMs - SETTLE_MS);
    if (last) await this.redis.set(this.cursorKey, last.cursor);
  }

  private async rewriteLog(folder: string): Promise<void> {
    const settled = async () => {
      for (; ; await sleep(LOOK_EVERY_MS)) {
        const info = await this.redis.info('persistence', 'memory');
        if (!/^aof_rewrite_(in_progress|scheduled):1/m.test(info)) return info;
      }
    };
    // One that is under way began before the deletion.
    const neededBytes = Number(/^used_memory_dataset:(\d+)/m.exec(await settled())?.[1]);
    if (roomIn(folder).freeBytes < neededBytes)
      throw new Error("the disk has no room to rewrite Redis's log");
    await this.redis.bgrewriteaof();
    if (!/^aof_last_bgrewrite_status:ok/m.test(await settled()))
      throw new Error('Redis could not rewrite its log');
  }

  /** What the command line noted of a conversation, such as the names of its files, goes with its last checkpoint. */
  private eraseCheckpoints(spaces: Set<string>): void {
    const { home } = this;
    const names = existsSync(home.at('checkpoints')) ? readdirSync(home.at('checkpoints')) : [];
    const gone = new Set(names.filter((name) => spaces.has(name.replace(/\.json$/, ''))));
    if (gone.size === 0) return;
    const conversationOf = (name: string) =>
      /"conversation":"(\w+)"/.exec(home.read(`checkpoints/${name}`) ?? '')?.[1];
    const kept = new Set(names.filter((name) => !gone.has(name)).map(conversationOf));
    for (const name of gone) {
      const id = conversationOf(name);
      if (id && !kept.has(id)) rmSync(home.at('conversations', `${id}.json`), { force: true });
      rmSync(home.at('checkpoints', name), { force: true });
    }
  }

  /** An error's message may quote a run. The file is written in place, since the server has it open. */
  private eraseLogLines(spaces: Set<string>): void {
    const path = this.home.at('server.log');
    const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n') : [];
    const kept = lines.filter((line) => !spaces.has(/"run_id":"([^"]+)"/.exec(line)?.[1] ?? ''));
    if (kept.length < lines.length) writeFileSync(path, kept.join('\n'));
  }
}
