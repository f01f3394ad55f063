import { clip, type ApprovalRule, type FileChange, type FileEntry } from '@convoke/contracts';
import { isInTaskFolder } from '@convoke/domain/workspaces';
import { entrySize, sha256, unifiedDiff, type Files } from '@convoke/workspace';
import { ruleFor } from '../../loop/approval-rules';
import type { Turn } from '../../loop/turn';
import { MAX_READ_BYTES } from '../../tools/files/text';
import type { SaveArguments, WantedWrite } from '../../tools/outside-agent';

export const MAX_NAMED_FILES = 200;
const MAX_DIFF_CHARS = 20_000;

/** A write that has passed the gate. */
export interface AllowedWrite extends WantedWrite {
  /** A human approved it, so only what they were shown is allowed. */
  isExact: boolean;
}

/** What the gate has allowed since the agent's files were last saved. */
export interface Allowed {
  /** A command, which may change any file. */
  command: boolean;
  writes: AllowedWrite[];
}

/** The texts that `write` could make of each of these: an edit does not say which occurrence it means. */
function outcomesOf(texts: string[], write: AllowedWrite, maxOutcomes = 100): string[] {
  const { content, old, new: replacement = '' } = write;
  if (content !== undefined) return [content];
  if (!old) return [];
  return texts
    .flatMap((text) => {
      const parts = text.split(old);
      const at = (n: number) => parts.slice(0, n).join(old) + replacement + parts.slice(n).join(old);
      const count = Math.min(parts.length - 1, maxOutcomes);
      return count === 0
        ? []
        : [parts.join(replacement), ...Array.from({ length: count }, (_, n) => at(n + 1))];
    })
    .slice(0, maxOutcomes);
}

/** Agents show a change without its file's BOM, line ends or last line break. */
const plain = (text: string) => text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');

/** Whether these writes, in order, or the first few of them, turn `before` into `after`. */
export function followsFrom(before: string, after: string, writes: AllowedWrite[]): boolean {
  let texts = [plain(before)];
  return writes.some(({ content, old, new: replacement, ...rest }) => {
    const write = {
      ...rest,
      content: content && plain(content),
      old: old && plain(old),
      new: replacement && plain(replacement),
    };
    texts = outcomesOf(texts, write);
    return texts.some((text) => text.trimEnd() === plain(after).trimEnd());
  });
}

async function textOf(files: Files, entry: FileEntry | null): Promise<string | undefined> {
  if (!entry) return '';
  if (entry.type === 'link' || entrySize(entry) > MAX_READ_BYTES) return undefined;
  return (await files.read(entry)).toString();
}

async function isAllowed(files: Files, change: FileChange, writes: AllowedWrite[]): Promise<boolean> {
  const own = writes.filter(({ path }) => path === change.path);
  if (!own.some(({ isExact }) => isExact)) return own.length > 0;
  const [before, after] = await Promise.all([textOf(files, change.before), textOf(files, change.after)]);
  return before !== undefined && after !== undefined && followsFrom(before, after, own);
}

export const hasFileRule = (turn: Turn): boolean =>
  ['write_file', 'edit_file', 'delete_file'].some((tool) => ruleFor(turn, tool));

/** The rule that would have stopped a change, whichever way it was made. */
async function ruleAgainst(turn: Turn, files: Files, change: FileChange, { writes }: Allowed) {
  const { path, before, after } = change;
  const under = (tool: string, args?: Record<string, unknown>) => {
    const rule = ruleFor(turn, tool, args);
    return rule && { tool, rule };
  };
  const deleting = after ? undefined : under('delete_file', { path });
  if (deleting) return deleting;
  const found =
    under('write_file', { path }) ??
    (before ? under('edit_file', { path }) : undefined) ??
    (isInTaskFolder(path) ? undefined : under('run_command'));
  return found && !(await isAllowed(files, change, writes)) ? found : undefined;
}

/**
 * An agent need not ask before it acts, so the team's rules are applied to what it did. Returns the calls by which the
 * changes wait for a human, one for each rule, or none if they can be saved at once.
 */
export async function holdUnasked(
  turn: Turn,
  changes: FileChange[],
  allowed: Allowed,
): Promise<SaveArguments[]> {
  if (allowed.command || changes.length === 0 || turn.team.approvals.length === 0) return [];
  const files = await turn.files();
  const groups = new Map<ApprovalRule, { tool: string; changes: FileChange[] }>();
  const others: FileChange[] = [];
  for (const change of changes) {
    const found = await ruleAgainst(turn, files, change, allowed);
    if (found && !groups.has(found.rule)) groups.set(found.rule, { tool: found.tool, changes: [] });
    (found ? groups.get(found.rule)?.changes : others)?.push(change);
  }
  // They stand or fall with the first, since half of a step may be of no use.
  const [first] = groups.values();
  if (first) first.changes = first.changes.concat(others);
  return Promise.all(
    [...groups].map(([rule, group]) =>
      hold(turn, files, group.changes, group.tool, turn.team.approvals.indexOf(rule)),
    ),
  );
}

/** The wait may outlast the agent's folder, so the list of changes goes to the blob store, where their content is. */
async function hold(
  turn: Turn,
  files: Files,
  changes: FileChange[],
  tool: string,
  rule: number,
): Promise<SaveArguments> {
  const json = Buffer.from(JSON.stringify(changes));
  const blob = `${files.prefix}/${sha256(json)}`;
  await files.store.put(blob, json);
  let diff = '';
  for await (const part of unifiedDiff(files.store, changes))
    if ((diff += part).length > MAX_DIFF_CHARS) break;
  const names = changes.slice(0, MAX_NAMED_FILES).map(({ path }) => path);
  if (changes.length > names.length) names.push(`and ${changes.length - names.length} more`);
  return {
    unasked: true,
    files: names,
    diff: clip(turn.services.secrets.redact(diff), MAX_DIFF_CHARS),
    held: { tool, rule, blob },
  };
}
