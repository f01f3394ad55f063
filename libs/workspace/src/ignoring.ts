import { relative } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import picomatch from 'picomatch';

/** The .gitignore files that apply in a folder, from the outermost in. */
export type IgnoreRules = { folder: string; rules: Ignore }[];

export const ignoreRules = (folder: string, gitignore: Uint8Array): IgnoreRules[number] => ({
  folder,
  rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(new TextDecoder().decode(gitignore)),
});

/** As in git, the nearest file that has a say decides. */
export function isIgnored(all: IgnoreRules, path: string, isFolder: boolean): boolean {
  const verdicts = all.map(({ folder, rules }) => rules.test(relative(folder, path) + (isFolder ? '/' : '')));
  return verdicts.findLast(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false;
}

/** Whether a path is one of these files, lies under one of these folders, or matches one of these globs. */
export function pathMatcher(patterns: string[]): (path: string) => boolean {
  if (patterns.length === 0) return () => false;
  const glob = picomatch(patterns, { dot: true, nonegate: true });
  return (path) =>
    glob(path) || patterns.some((pattern) => path === pattern || path.startsWith(`${pattern}/`));
}

/** The path at or under which all of a pattern's matches lie. */
export const baseOf = (pattern: string): string => picomatch.scan(pattern, { nonegate: true }).base;
