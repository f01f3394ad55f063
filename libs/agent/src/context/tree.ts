import { listOf } from '@convoke/contracts';
import { isInTaskFolder } from '@convoke/domain/workspaces';
import type { FileTree } from '@convoke/workspace';

const MAX_NAMES_IN_FOLDER = 12;

/** A name with a line break in it must not pass for a line of the prompt. */
export const shownPath = (path: string): string => (/\p{Cc}/u.test(path) ? JSON.stringify(path) : path);

/** The first two levels of a workspace, or the first alone if two do not fit. */
export function describeTree(tree: FileTree, maxChars: number): string {
  const files: string[] = [];
  const folders = new Map<string, Set<string>>();
  for (const [path] of tree.entries()) {
    if (isInTaskFolder(path)) continue;
    const [first = '', second, deeper] = path.split('/', 3);
    if (second === undefined) files.push(shownPath(first));
    else folders.set(first, (folders.get(first) ?? new Set()).add(shownPath(second) + (deeper ? '/' : '')));
  }
  files.sort();
  const names = [...folders.keys()].sort();
  const top = [...names.map((name) => `${shownPath(name)}/`), ...files];
  if (top.length === 0) return '';

  const inside = (name: string) => listOf([...(folders.get(name) ?? [])].sort(), MAX_NAMES_IN_FOLDER);
  const deep = [...names.map((name) => `${shownPath(name)}/: ${inside(name)}`), files.join(', ')].join('\n');
  let room = maxChars;
  const fitting = top.filter((name) => (room -= name.length + 2) >= 0).length;
  return `The top of the workspace when you began:\n${deep.length <= maxChars ? deep.trim() : listOf(top, fitting)}`;
}
