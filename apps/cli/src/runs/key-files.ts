import { existsSync, realpathSync } from 'node:fs';
import { lstat, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Team } from '@convoke/contracts';
import {
  credentialFieldsOf,
  credentialsIn,
  isKeyFile,
  isKeyFileName,
  isMaskable,
  variableIn,
} from '@convoke/secrets';
import picomatch from 'picomatch';

export const KEY_FILE_REASON = 'may hold secrets';
export const INCLUDE_ADVICE = 'To send such a file all the same, name it with --include.';

const hasLiteralCredential = (team: Team) =>
  credentialFieldsOf(team).some(
    ({ name, value }) => variableIn(value) === undefined && credentialsIn(name, value).some(isMaskable),
  );

/** Decides which of a folder's files hold credentials, and stay on this machine unless the user asks for them. */
export class KeyFiles {
  /** Takes a path from the top of the folder. */
  readonly isAskedFor: (path: string) => boolean;
  private readonly teamFile: string | undefined;

  /** `file` is the one that `team` was read from. */
  constructor(include: string[] = [], { file, team }: { file?: string; team?: Team } = {}) {
    const globs = include.filter(Boolean).map((glob) => glob.replace(/^\.\/|\/+$/g, ''));
    const matches = picomatch(
      globs.flatMap((glob) => [glob, `${glob}/**`, ...(glob.includes('/') ? [] : [`**/${glob}`])]),
      { dot: true },
    );
    this.isAskedFor = (path) => matches(path);
    if (file && team && existsSync(file) && hasLiteralCredential(team)) this.teamFile = realpathSync(file);
  }

  /** `root` is the folder's real path. A folder, a link and a deleted file hold nothing. */
  async holdsBack(root: string, path: string): Promise<boolean> {
    const real = join(root, path);
    const stats = await lstat(real).catch(() => undefined);
    if (!stats?.isFile() || this.isAskedFor(path)) return false;
    // One that cannot be read cannot be sent either, and whoever tries will say so.
    return (
      real === this.teamFile || isKeyFile(path, stats.size, () => readFile(real).catch(() => Buffer.alloc(0)))
    );
  }

  async heldBackAmong(folder: string, paths: string[]): Promise<Set<string>> {
    const root = realpathSync(folder);
    const held = new Set<string>();
    for (const path of paths) if (await this.holdsBack(root, path)) held.add(path);
    return held;
  }

  /** Those of a commit's files that are key files by their names. */
  committedAmong(paths: string[]): string[] {
    return paths.filter((path) => isKeyFileName(path) && !this.isAskedFor(path));
  }
}
