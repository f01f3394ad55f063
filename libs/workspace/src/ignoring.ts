import { relative } from 'node:path';
import ignore, { type Ignore } from 'ignore';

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
