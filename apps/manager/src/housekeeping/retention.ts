import type { Bus } from '@convoke/bus';
import { Problem } from '@convoke/contracts';
import { latestRuns } from '@convoke/domain/conversations';
import { forgetWords } from '@convoke/domain/lists';
import { idInMember, RUN_INDEX, runs } from '@convoke/domain/runs';
import type { BlobStore } from '@convoke/workspace';
import pMap from 'p-map';
import { deleteConversation, deleteRun } from '../conversations/deletion';

const BATCH = 200;
const CONCURRENCY = 16;

/** Deletes the runs that ended more than `retentionMs` ago. A conversation goes with its last run. */
export async function expireRuns(
  bus: Bus,
  blobs: BlobStore,
  retentionMs: number,
  signal: AbortSignal,
): Promise<void> {
  const cutoff = new Date(Date.now() - retentionMs).toISOString();

  async function expire(member: string): Promise<void> {
    const id = idInMember(member);
    const run = await bus.read.get(runs(id));
    if (!run) {
      await bus.transact(id, (change) => change.unindex(RUN_INDEX, member));
      return forgetWords(bus, member);
    }
    if (!run.ended_at || run.ended_at >= cutoff || !(await bus.read.isQuiet(id))) return;
    const latest = await bus.read.get(latestRuns(run.conversation_key));
    try {
      if (latest === id) await deleteConversation(bus, blobs, run.conversation_key, id);
      await deleteRun(bus, run);
    } catch (error) {
      // The conversation has just gone on. The run is deleted alone at the next look.
      if (!(error instanceof Problem) || error.kind !== 'conflict') throw error;
    }
  }

  for (let after: string | undefined; !signal.aborted;) {
    const old = (await bus.read.oldest(RUN_INDEX, BATCH, after)).filter((member) => member < cutoff);
    await pMap(old, expire, { concurrency: CONCURRENCY });
    if (old.length < BATCH) return;
    after = old.at(-1);
  }
}
