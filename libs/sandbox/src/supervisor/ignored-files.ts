import { lstatSync, readdirSync, realpathSync, type Stats } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { baseOf, pathMatcher } from '@convoke/workspace/ignoring';
import { attempt } from '../attempt';
import { ALWAYS_IGNORED } from './protocol';

/** For each ignored folder: how many of its files are named, and how many are looked at to find new ones. */
const MAX_NAMED = 5;
const MAX_LOOKED_AT = 300;

/** Why a new path is left out of the workspace: by .gitignore, as what setup made, as a tagged cache, or by its name. */
export type Reason = 'rule' | 'setup' | 'cache' | 'dependency';

export const lstat = (path: string): Stats | undefined =>
  attempt(() => lstatSync(path || '.', { throwIfNoEntry: false }));

const isWithin = (path: string, folder: string) => !folder || `${path}/`.startsWith(`${folder}/`);

/** The files and links at or under a path, the nearest first. No link is followed. */
function* filesUnder(top: string, skipped: string[]): Generator<[string, Stats]> {
  const paths = [top];
  for (const path of paths) {
    const stats = lstat(path);
    if (stats?.isFile() || stats?.isSymbolicLink()) yield [path, stats];
    else if (stats?.isDirectory())
      for (const name of attempt(() => readdirSync(path)) ?? [])
        if (!skipped.includes(name)) paths.push(join(path, name));
  }
}

const liesBehindLink = (path: string) =>
  attempt(() => realpathSync(join(path, '..'))) !== resolve(path, '..');

/** What the working folder holds and the workspace does not. Some of it must be saved all the same, and the rest named. */
export class IgnoredFiles {
  private readonly paths = new Map<string, Reason>();
  private readonly named = new Map<string, Set<string>>();
  /** The `.git` folders. Nothing in one is ever saved, so it is only named. */
  private readonly histories = new Set<string>();
  private readonly sinceMs = Date.now();

  constructor(private readonly isTracked: (path: string) => boolean) {}

  add(path: string, reason: Reason): void {
    if (basename(path) !== '.git') this.paths.set(path, reason);
    else if (lstat(path)?.isDirectory()) this.histories.add(path);
  }

  /** A pattern reaches into dependencies and caches only if it names a path in them. */
  *deliverables(patterns: string[]): Generator<[string, Stats]> {
    for (const pattern of patterns) {
      const [base, matches] = [baseOf(pattern), pathMatcher([pattern])];
      for (const [path, reason] of this.paths) {
        const isOutput = reason === 'rule' || reason === 'setup';
        const top = isWithin(base, path) ? base : isOutput && isWithin(path, base) && path;
        if (!top || liesBehindLink(top)) continue;
        for (const file of filesUnder(top, ALWAYS_IGNORED))
          if (matches(file[0]) && !this.isTracked(file[0])) yield file;
      }
    }
  }

  /** Every file that a command can have moved here. */
  *all(): Generator<[string, Stats]> {
    for (const path of this.paths.keys())
      for (const file of filesUnder(path, ['.git'])) if (!this.isTracked(file[0])) yield file;
  }

  /** What commands have made here and no earlier call has returned. A folder stands for files that are too many to name. */
  news(): string[] {
    const news: string[] = [];
    for (const path of this.histories) {
      if (!this.named.has(path)) news.push(`${path}/`);
      this.named.set(path, new Set());
    }
    for (const [top, reason] of this.paths) {
      if (reason === 'dependency' || (reason === 'cache' && basename(top).startsWith('.'))) continue;
      const named = this.named.get(top) ?? new Set();
      if (named.has(top)) continue;
      this.named.set(top, named);
      let looked = 0;
      for (const [path, { mtimeMs }] of filesUnder(top, ALWAYS_IGNORED)) {
        if (++looked > MAX_LOOKED_AT) break;
        if (named.has(path) || this.isTracked(path) || (reason === 'setup' && mtimeMs < this.sinceMs))
          continue;
        const isFolder = path !== top && (reason === 'cache' || named.size === MAX_NAMED);
        named.add(isFolder ? top : path);
        news.push(isFolder ? `${top}/` : path);
        if (isFolder) break;
      }
    }
    return news;
  }

  /** Drops the paths that are gone, or that have joined the workspace. */
  prune(): void {
    for (const path of this.paths.keys()) if (this.isTracked(path) || !lstat(path)) this.paths.delete(path);
  }
}
