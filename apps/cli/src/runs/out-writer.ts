import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { FileView } from '@convoke/contracts';
import { mayBeKeyFile } from '@convoke/secrets';
import { foldersAbove, MAX_MERGED_BYTES, mergeBytes } from '@convoke/workspace';
import pMap from 'p-map';
import { ABSENT, type Content, type Found, type OutFolder } from './out-folder';
import { contentOf, judge, modeAfter, modeOf, type Situation } from './out-rules';
import { OutSubfolders } from './out-subfolders';
import type { Results } from './results';

const PARALLEL_FILES = 8;

export interface OutOptions extends Pick<Situation, 'isSource' | 'force'> {
  /** The paths that were sent from this folder with this very run. It may have begun with more, from earlier runs. */
  sent: ReadonlySet<string>;
  /** It is the work tree of the run's repository. Git sends neither its modes nor, as a rule, its edits. */
  isWorkTree: boolean;
  startedAtMs: number;
  /** What this run has written there before, as before a retry, and what its conversation has. */
  writtenByRun: ReadonlyMap<string, Content>;
  writtenEarlier: ReadonlyMap<string, Content>;
  /** A file as the run ended with it or, at version 0, as it began. */
  fetch(path: string, version?: 0): Promise<AsyncIterable<Uint8Array>>;
}

const liesInGit = (path: string) => path.toLowerCase().split('/').includes('.git');

/** A `..` after a name may climb from behind another link, so it counts as leaving. */
function leadsOut(path: string, link: string): boolean {
  const climbsLate = link
    .replace(/^(\.\.?\/+)*(\.\.$)?/, '')
    .split('/')
    .includes('..');
  return link.startsWith('/') || climbsLate || `${posix.join(posix.dirname(path), link)}/`.startsWith('../');
}

async function* verified(chunks: AsyncIterable<Uint8Array>, { path, sha256 }: FileView) {
  const hash = createHash('sha256');
  for await (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
  if (hash.digest('hex') !== sha256) throw new Error(`${path} did not arrive as it was listed`);
}

async function whole(chunks: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  for await (const chunk of chunks) parts.push(chunk);
  return Buffer.concat(parts);
}

/** Makes in a folder the changes that a run made to what it began with. */
export class OutWriter {
  /** The paths that are as the run left them, or hold its changes merged with the user's. */
  readonly written = new Map<string, Content>();
  readonly merged: string[] = [];
  /** Changed both by the run and, meanwhile, by the user. */
  readonly clashing: string[] = [];
  /** They differ for another reason. */
  readonly differing: string[] = [];
  /** Deleted by the run, and still there. */
  readonly lingering: string[] = [];
  readonly unsafe: string[] = [];
  /** The content of files that both the run and the user have taken from their place. The run may have moved them. */
  private readonly withdrawn = new Set<Content>();
  private readonly began: Map<string, FileView>;
  private readonly wanted: Map<string, FileView>;
  private readonly subfolders: OutSubfolders;

  constructor(
    private readonly folder: OutFolder,
    results: Results,
    private readonly options: OutOptions,
  ) {
    const { files, initial } = results;
    const folders = results.folders.filter(({ path }) => !liesInGit(path));
    this.subfolders = new OutSubfolders(folder, { ...results, folders });
    this.began = new Map(initial.map((file) => [file.path, file]));
    this.wanted = new Map(files.map((file) => [file.path, file]));
  }

  /** Whether all that the run changed is in the folder. */
  get isComplete(): boolean {
    const missed = this.clashing.length + this.differing.length + this.lingering.length;
    return (
      missed === 0 && !this.unsafe.some((path) => this.isChanged(path, contentOf(this.wanted.get(path))))
    );
  }

  isChanged(path: string, content: Content): boolean {
    return content !== contentOf(this.began.get(path));
  }

  /** Deletes come last unless they make room, and a moved file stays where it was unless it has arrived. */
  async write(): Promise<void> {
    const { began, wanted } = this;
    const deleted = [...new Set([...began.keys(), ...this.options.writtenByRun.keys()])].filter(
      (path) => !wanted.has(path) && !liesInGit(path),
    );
    // Some file systems take two spellings for one name.
    const fold = (path: string) => path.toLowerCase().normalize();
    const files = new Set([...wanted.keys()].map(fold));
    const folders = new Set([...this.subfolders.wanted].map(fold));
    const isInTheWay = (path: string) =>
      folders.has(path) || [path, ...foldersAbove(path)].some((each) => files.has(each));

    await this.findWithdrawn(deleted.filter((path) => this.options.sent.has(path)));
    for (const path of deleted) if (isInTheWay(fold(path))) await this.delete(path);
    this.differing.push(...(await this.subfolders.write(this.options.isSource)));
    const failures: unknown[] = [];
    await pMap(
      wanted.values(),
      (file) => (failures.length > 0 ? undefined : this.place(file).catch((error) => failures.push(error))),
      { concurrency: PARALLEL_FILES },
    );
    if (failures.length > 0) throw failures[0];
    const missed = [...this.clashing, ...this.differing, ...this.unsafe];
    const unarrived = new Set(missed.map((path) => contentOf(wanted.get(path))));
    for (const path of deleted) if (!isInTheWay(fold(path))) await this.delete(path, unarrived);
  }

  private async findWithdrawn(deleted: string[]): Promise<void> {
    for (const path of deleted) {
      const file = this.began.get(path);
      if (!file || this.options.writtenByRun.has(path) || (file.link === null && file.size === 0)) continue;
      if (!(await this.folder.has(path))) this.withdrawn.add(contentOf(file));
    }
  }

  private situationOf(path: string, { content: held, stats }: Found): Situation {
    const { isSource, sent, force, startedAtMs, writtenByRun, writtenEarlier } = this.options;
    const began = contentOf(this.began.get(path));
    const wasSent = sent.has(path);
    const earlier = wasSent ? undefined : writtenEarlier.get(path);
    // A key, or any file that was left out, exists nowhere else.
    const isLeftOut = isSource && sent.size > 0 && earlier === undefined;
    const isOnlyCopy = !wasSent && (mayBeKeyFile(path) || isLeftOut);
    return {
      began,
      wanted: contentOf(this.wanted.get(path)),
      held,
      written: writtenByRun.get(path) ?? earlier,
      isSource,
      heldBegan: wasSent || earlier === began,
      isRecent: stats !== undefined && !stats.isDirectory() && stats.ctimeMs > startedAtMs,
      force: isOnlyCopy || (stats && !stats.isFile() && !stats.isSymbolicLink()) ? undefined : force,
    };
  }

  private hasSentMode(path: string): boolean {
    return this.options.sent.has(path) && !this.options.isWorkTree;
  }

  private async delete(path: string, unarrived?: Set<Content>): Promise<void> {
    const found = await this.folder.look(path);
    // The run has made a folder of it, and that is there already.
    if (found.stats?.isDirectory()) return;
    const verdict = judge(this.situationOf(path, found));
    if (verdict === 'leave') return;
    const hasUsersMode =
      this.hasSentMode(path) &&
      found.stats?.isFile() &&
      (found.stats.mode & 0o777) !== modeOf(this.began.get(path));
    if (verdict === 'name' || (verdict === 'follow' && (hasUsersMode || unarrived?.has(found.content))))
      return void this.lingering.push(path);
    if (verdict === 'follow') await this.folder.remove(path, this.subfolders.wanted);
    this.written.set(path, ABSENT);
  }

  private async place(file: FileView): Promise<void> {
    const { path, link } = file;
    const { sent, writtenByRun } = this.options;
    const wasSent = sent.has(path);
    const first = this.began.get(path);
    const isAsBefore = contentOf(first) === contentOf(file) && modeOf(first) === modeOf(file);
    if (wasSent && isAsBefore && !writtenByRun.has(path)) return void this.written.set(path, contentOf(file));
    if (liesInGit(path) || (link !== null && leadsOut(path, link))) return void this.unsafe.push(path);

    const found = await this.folder.look(path);
    const situation = this.situationOf(path, found);
    const isWithdrawn = !first && found.content === ABSENT && this.withdrawn.has(situation.wanted);
    const verdict = isWithdrawn && situation.force !== 'after' ? 'name' : judge(situation);
    const heldMode = found.stats?.isFile() && link === null ? found.stats.mode & 0o777 : undefined;
    const modes = [modeOf(first), modeOf(file)] as const;
    const mode = heldMode === undefined ? undefined : modeAfter(heldMode, ...modes);
    const isModeLost =
      modes[0] !== modes[1] && (heldMode === undefined ? verdict === 'leave' : !modes.includes(heldMode));
    if (this.hasSentMode(path) && first?.link === null && isModeLost) return void this.clashing.push(path);
    if (verdict === 'name' || (verdict === 'follow' && found.isBlocked))
      return void (found.content === ABSENT && !found.isBlocked ? this.clashing : this.differing).push(path);

    let isThere = true;
    if (verdict === 'follow') isThere = await this.replace(file, found, mode);
    else if (verdict === 'merge') isThere = mode !== undefined && (await this.merge(file, found, mode));
    else if (mode !== undefined && mode !== heldMode) await this.folder.chmod(path, mode);
    if (isThere) this.written.set(path, situation.wanted);
    else this.clashing.push(path);
  }

  private async replace(file: FileView, found: Found, mode: number | undefined): Promise<boolean> {
    const { path, link } = file;
    if (link !== null) return this.folder.replace(path, found, { link });
    const exact = mode ?? file.mode;
    return this.folder.replace(path, found, {
      bytes: verified(await this.options.fetch(path), file),
      mode: exact ?? (file.executable ? 0o777 : 0o666),
      exact: exact !== undefined,
    });
  }

  /** Returns whether the run's lines and the user's are both in the file now. */
  private async merge(file: FileView, found: Found, mode: number): Promise<boolean> {
    const { path } = file;
    const { folder, options } = this;
    const first = this.began.get(path);
    if (first?.link !== null || Math.max(first.size, file.size, found.stats?.size ?? 0) > MAX_MERGED_BYTES)
      return false;
    // The user's changes to it were not sent.
    if (options.isWorkTree && mayBeKeyFile(path)) return false;
    const bytes = mergeBytes(
      await whole(verified(await options.fetch(path, 0), first)),
      await whole(verified(await options.fetch(path), file)),
      await folder.read(path),
    );
    if (!bytes || !(await folder.replace(path, found, { bytes, mode, exact: true }))) return false;
    this.merged.push(path);
    return true;
  }
}
