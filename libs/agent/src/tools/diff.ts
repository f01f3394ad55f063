import { listOf, type FileChange } from '@convoke/contracts';
import { tasks } from '@convoke/domain/board';
import { isInTaskFolder, Scope } from '@convoke/domain/workspaces';
import { diffTrees, isWithin, unifiedDiff } from '@convoke/workspace';
import { z } from 'zod';
import { authorshipFor, treeWithout } from '../loop/files/task-files';
import { defineTool, EVERY_ROLE, type ToolContext } from './tool';

/** Below the length at which the loop cuts an output in the middle. */
const PAGE_CHARS = 15_000;
const MAX_NAMED_FILES = 30;

/** A worker's own changes, the work under review for a reviewer, and the whole run's for the others. */
async function changesFor(context: ToolContext): Promise<FileChange[]> {
  const { bus, run, snapshot, actor } = context;
  const [files, history] = await Promise.all([context.files(), context.history()]);
  const scope = Scope.of(run, snapshot, actor);
  const since = (version: number) => diffTrees(scope.view(history.at(version)), files.tree);
  const own = actor.task ? await bus.read.get(tasks(run.id, actor.task)) : undefined;
  if (!own || actor.kind === 'lead') return since(0);
  const task = (own.reviews && (await bus.read.get(tasks(run.id, own.reviews)))) || own;
  if (task.worktree) return since(task.base_version ?? 0);
  const { own: written, unfinished } = await authorshipFor(bus, run.id, task.id);
  return diffTrees(
    scope.view(await treeWithout(history, files, new Map([...unfinished, ...written]))),
    scope.view(await treeWithout(history, files, unfinished)),
  );
}

export const showDiff = defineTool({
  name: 'show_diff',
  description: 'Show the changes so far, as a unified diff.',
  schema: z.object({ path: z.string().optional() }),
  effect: 'read',
  roles: EVERY_ROLE,
  repeatable: true,
  async run({ path = '' }, context) {
    const files = await context.files();
    const folder = files.resolve(path === '/' ? '' : path, { followLast: false });
    const changes = (await changesFor(context))
      .filter((change) => isWithin(change.path, folder) && (folder !== '' || !isInTaskFolder(change.path)))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
    let output = '';
    let shown = 0;
    for await (const part of unifiedDiff(files.store, changes)) {
      if (shown > 0 && output.length + part.length > PAGE_CHARS) break;
      output += part;
      shown++;
    }
    const rest = changes.slice(shown).map((change) => change.path);
    if (rest.length > 0) output += `[Not shown: ${listOf(rest, MAX_NAMED_FILES)}. Ask for them by path.]`;
    return { output: output.trimEnd() || `No file has changed${folder && ` in ${folder}`}.` };
  },
});
