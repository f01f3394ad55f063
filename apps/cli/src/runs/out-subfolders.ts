import { posix } from 'node:path';
import type { FileView } from '@convoke/contracts';
import { foldersAbove } from '@convoke/workspace';
import type { OutFolder } from './out-folder';
import { contentOf, modeAfter } from './out-rules';
import type { Results } from './results';

/** What every folder has in a sandbox, until a command changes it. */
const USUAL_MODE = 0o755;

const foldersOf = (paths: string[]) => new Set(paths.flatMap((path) => [...foldersAbove(path)]));
const pathsOf = (files: { path: string }[]) => files.map(({ path }) => path);
const nameAndContent = (file: FileView) => `${posix.basename(file.path)}/${contentOf(file)}`;

/** Gives `--out` what the run's files do not tell of its folders: the empty ones, and their modes. */
export class OutSubfolders {
  /** All that the run ended with. */
  readonly wanted: Set<string>;
  private readonly began: Set<string>;
  private readonly modes: Map<string, number>;

  constructor(
    private readonly folder: OutFolder,
    private readonly results: Results,
  ) {
    const files = new Set(pathsOf(results.files));
    // A teammate may have put a file in a folder's place.
    const left = results.folders.filter(
      ({ path }) => ![...foldersAbove(`${path}/`)].some((each) => files.has(each)),
    );
    this.modes = new Map(left.map(({ path, mode }) => [path, mode]));
    this.began = foldersOf(pathsOf(results.initial));
    this.wanted = foldersOf([...files, ...left.map(({ path }) => `${path}/`)]);
  }

  /** Comes before the files, so that none lies in the open for a moment. Returns the folders that cannot be made. */
  async write(isSource: boolean): Promise<string[]> {
    const { folder, began, modes } = this;
    const origins = this.originsOfMoved();
    const blocked: string[] = [];
    for (const path of [...new Set([...modes.keys(), ...origins.keys()])].sort()) {
      const origin = origins.get(path);
      const mode = modes.get(path) ?? USUAL_MODE;
      const held = await folder.modeOfFolder(path);
      if (held !== undefined) {
        if (began.has(path) && mode !== USUAL_MODE)
          await folder.chmod(path, modeAfter(held, USUAL_MODE, mode));
      } else if (!(isSource && began.has(path))) {
        const moved = origin === undefined ? undefined : await folder.modeOfFolder(origin);
        const usual = mode === USUAL_MODE ? undefined : mode;
        const isMade = await folder.makeFolder(
          path,
          moved === undefined ? usual : modeAfter(moved, USUAL_MODE, mode),
        );
        if (!isMade && modes.has(path)) blocked.push(`${path}/`);
      }
    }
    return blocked;
  }

  /** For each new folder that holds a file of one that is gone: that one, whose mode only the user's copy has. */
  private originsOfMoved(): Map<string, string> {
    const { began, wanted, results } = this;
    const gone = results.initial.filter(({ path }) => path.includes('/') && !wanted.has(posix.dirname(path)));
    const sources = new Map(gone.map((file) => [nameAndContent(file), file.path]));
    const origins = new Map<string, string>();
    for (const file of results.files) {
      const from = [...foldersAbove(sources.get(nameAndContent(file)) ?? '')];
      for (const path of [...foldersAbove(file.path)].reverse()) {
        const origin = from.pop();
        if (origin === undefined || wanted.has(origin) || began.has(path)) break;
        origins.set(path, origin);
        if (posix.basename(origin) !== posix.basename(path)) break;
      }
    }
    return origins;
  }
}
