import type { Bus } from '@convoke/bus';
import { hasEnded, Problem, type Run } from '@convoke/contracts';
import { auditEntries, eraseAuditedMemories, type AuditEntry } from '@convoke/domain/access';
import { APPROVAL_INDEX, approvalIndexMember, approvals } from '@convoke/domain/approvals';
import { deletions, forgetRuns, latestRuns, memoryOf, teamKey } from '@convoke/domain/conversations';
import { forgetWords, unlistRun } from '@convoke/domain/lists';
import { RUN_INDEX, runIndexMember, runs, runsIn, snapshots } from '@convoke/domain/runs';
import type { BlobStore } from '@convoke/workspace';

/**
 * Deletes a conversation with its runs and files, and returns how many runs it had. The oldest goes first and the
 * conversation last, so that a second try finds whatever is left. `last` names what must be its latest run, and
 * leaves that run for the caller to delete.
 */
export async function deleteConversation(
  bus: Bus,
  blobs: BlobStore,
  key: string,
  last?: string,
): Promise<number> {
  await bus.transact(
    key,
    async (change) => {
      const latest = await change.get(latestRuns(key));
      const run = latest ? await bus.read.get(runs(latest)) : undefined;
      if (run && ((last && last !== latest) || !hasEnded(run.status) || !(await bus.read.isQuiet(run.id))))
        throw new Problem(
          'conflict',
          `${run.id} is still live in this conversation. Cancel it, or wait for it to end.`,
        );
      change.put(deletions(key), true);
    },
    { operation: null },
  );
  const all = (await runsIn(bus, key, Infinity)).reverse();
  if (all[0]) await blobs.removeAll(`${teamKey({ name: all[0].team, uid: all[0].team_uid })}/${key}`);
  for (const run of all) if (run.id !== last) await deleteRun(bus, run);
  await bus.archives.purge(key, auditEntries, (entry) => ({ ...entry, changes: [] }));
  return all.length;
}

/** What a person wrote beside a decision, or as an answer, is the conversation's text. */
const withoutNote = ({ detail: { note: _, ...detail }, ...entry }: AuditEntry) => ({ ...entry, detail });

/** Its part of the audit trail stays. */
export async function deleteRun(bus: Bus, run: Run): Promise<void> {
  for (const team of (await bus.read.get(snapshots(run.id)))?.teams ?? []) {
    const memory = memoryOf(team, run.memory_key);
    if (!memory) continue;
    await forgetRuns(bus, memory, new Set([run.id]));
    await eraseAuditedMemories(bus, memory.space, run.id);
  }
  const asked = await bus.read.all(approvals, run.id);
  await unlistRun(bus, run);
  await bus.archives.purge(run.id, auditEntries, withoutNote);
  await bus.transact(
    run.id,
    (change) => {
      change.unindex(RUN_INDEX, runIndexMember(run));
      for (const approval of asked) change.unindex(APPROVAL_INDEX, approvalIndexMember(approval));
    },
    { operation: null },
  );
  // Again, for what the migration has added meanwhile, and since its block may now be empty.
  await forgetWords(bus, runIndexMember(run));
}
