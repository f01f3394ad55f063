import { tasks, type Task } from '@convoke/domain/board';
import { baseOf } from '@convoke/workspace';
import type { ToolContext } from '../../tools/tool';

/** A folder, with or without stars for all that is in it. */
const isWholeFolder = (pattern: string) => /^[/*]*$/.test(pattern.slice(baseOf(pattern).length));

/** The paths and globs that an actor's task, or one that it serves, is to deliver. Those are saved even if they are ignored. */
export async function deliverablesOf({
  bus,
  run,
  snapshot,
  actor,
  history,
}: Pick<ToolContext, 'bus' | 'run' | 'snapshot' | 'actor' | 'history'>): Promise<string[]> {
  const patterns: string[] = [];
  for (let id = actor.task; id;) {
    const task: Task | undefined = await bus.read.get(tasks(run.id, id));
    patterns.push(...(task?.deliverables ?? []).filter(Boolean));
    id = task?.parent ?? null;
  }
  if (!snapshot.repository || patterns.length === 0) return patterns;
  // To ask for `src` is not to ask that the object files in it be committed.
  const first = (await history()).at(0);
  return patterns.filter((pattern) => !(isWholeFolder(pattern) && first.isFolder(baseOf(pattern))));
}
