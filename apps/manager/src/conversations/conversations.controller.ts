import { Bus, type ListRef } from '@convoke/bus';
import { hasEnded, Problem, TOP_ACTOR, type EventOf, type MemoryEntry, type Run } from '@convoke/contracts';
import {
  actors,
  APPROVAL_INDEX,
  approvalIndexMember,
  approvals,
  audit,
  auditEntries,
  deletions,
  forgetRuns,
  inboxes,
  journals,
  latestRuns,
  memoryOf,
  packs,
  recoveries,
  RUN_INDEX,
  runIndexMember,
  runs,
  runsIn,
  snapshots,
  teamKey,
  transcripts,
  Workspaces,
} from '@convoke/state';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { exchanges } from './history';

@Controller()
export class ConversationsController {
  constructor(
    private readonly bus: Bus,
    private readonly workspaces: Workspaces,
  ) {}

  @EventPattern('conversation.delete_requested')
  async deleteRequested(event: EventOf<'conversation.delete_requested'>) {
    const { by, conversation } = event.data;
    const deleting = this.delete(conversation);
    await deleting.catch(() => {});
    return this.bus.handle(event, async (change) =>
      audit(change, by, 'conversation.delete', conversation, { runs: await deleting }),
    );
  }

  /** The oldest goes first and the conversation last, so that a second try finds whatever is left. Returns how many runs it had. */
  private async delete(key: string): Promise<number> {
    const { bus } = this;
    await bus.transact(key, async (change) => {
      const latest = await change.get(latestRuns(key));
      const run = latest ? await bus.read.get(runs(latest)) : undefined;
      if (run && (!hasEnded(run.status) || !(await bus.read.isQuiet(run.id))))
        throw new Problem(
          'conflict',
          `${run.id} is still live in this conversation. Cancel it, or wait for it to end.`,
        );
      change.put(deletions(key), true);
    });
    const all = (await runsIn(bus, key, Infinity)).reverse();
    const memories: ListRef<MemoryEntry>[] = [];
    for (const run of all) {
      for (const team of (await bus.read.get(snapshots(run.id)))?.teams ?? []) {
        const memory = memoryOf(team, run.memory_key);
        if (memory) await forgetRuns(bus, memory, new Set([run.id]));
        if (memory?.space === key) memories.push(memory);
      }
    }
    if (all[0]) await this.workspaces.blobs.removeAll(`${teamKey(all[0].team)}/${key}`);
    for (const run of all) await this.purge(run);
    await bus.purge(key, [exchanges(key), ...memories], auditEntries);
    return all.length;
  }

  /** Its part of the audit trail stays. */
  private async purge(run: Run): Promise<void> {
    const { bus } = this;
    const { id } = run;
    await bus.transact(id, async (change) => {
      change.unindex(RUN_INDEX, runIndexMember(run));
      for (const approval of await change.peekAll(approvals))
        change.unindex(APPROVAL_INDEX, approvalIndexMember(approval));
    });
    const ids = new Set([TOP_ACTOR, ...(await bus.read.all(actors, id)).map((actor) => actor.id)]);
    await bus.purge(
      id,
      [
        journals(id),
        packs(id),
        recoveries(id),
        ...[...ids].flatMap((actor) => [transcripts(id, actor), inboxes(id, actor)]),
      ],
      auditEntries,
    );
  }
}
