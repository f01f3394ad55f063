import { posix } from 'node:path';
import { Problem } from '@convoke/contracts';
import { foldersAbove, megabytes, normalizePath } from '@convoke/workspace';

export const MAX_SKILL_BYTES = 64 * 2 ** 20;
export const MAX_SKILL_FILES = 2000;

export type SkillFiles = Map<string, { bytes: Buffer; executable: boolean }>;

const MANIFEST = /^(skill\.md|skill\.ya?ml)$/i;
const LITTER =
  /(^|\/)(__MACOSX|\.DS_Store|\._[^/]*|Thumbs\.db|desktop\.ini|\.git|__pycache__|node_modules|\.env)(\/|$)/;

/** What file managers and tools leave behind, and `.env`, which may hold secrets. */
export const isLitter = (path: string): boolean => LITTER.test(path);
export const isManifest = (path: string): boolean => MANIFEST.test(posix.basename(path));
export const refusedSkill = (why: string): Problem => new Problem('invalid', `The skill is refused: ${why}`);
export const linkRefusal = (path: string): Problem =>
  refusedSkill(`${JSON.stringify(path)} is a link. Put the file itself in its place.`);

/** Gathers a skill's files. Each is announced with its size first, so that nothing too large is ever read. */
export class Gathering {
  private readonly files: SkillFiles = new Map();
  private bytes = 0;

  async add(written: string, size: number, executable: boolean, read: () => Promise<Buffer>): Promise<void> {
    const path = normalizePath(written).normalize('NFC');
    if (this.files.has(path)) throw refusedSkill(`it holds "${path}" twice.`);
    if (this.files.size >= MAX_SKILL_FILES) throw refusedSkill(`it has over ${MAX_SKILL_FILES} files.`);
    if ((this.bytes += size) > MAX_SKILL_BYTES)
      throw refusedSkill(`it unpacks to over ${megabytes(MAX_SKILL_BYTES)}.`);
    const bytes = await read();
    // Windows keeps no modes, and a skill must be the same skill wherever it was packed.
    this.files.set(path, {
      bytes,
      executable: bytes.subarray(0, 2).toString() === '#!' || (executable && bytes.includes(0)),
    });
  }

  /** The files, by their paths from the folder that holds SKILL.md or skill.yaml. */
  finish(): SkillFiles {
    const paths = [...this.files.keys()];
    const clash = paths.flatMap((path) => [...foldersAbove(path)]).find((folder) => this.files.has(folder));
    if (clash) throw refusedSkill(`"${clash}" is both a file and a folder.`);
    const folders = new Set(paths.filter(isManifest).map((path) => path.slice(0, path.lastIndexOf('/') + 1)));
    const roots = [...folders].filter(
      (folder) => ![...folders].some((other) => other !== folder && folder.startsWith(other)),
    );
    const [root] = roots;
    if (root === undefined) throw refusedSkill('it has no SKILL.md or skill.yaml.');
    if (roots.length > 1)
      throw refusedSkill(
        `it holds ${roots.length} skills, such as ${root} and ${roots[1]}. Install one at a time.`,
      );
    return new Map(
      [...this.files].flatMap(([path, file]) =>
        path.startsWith(root) ? [[path.slice(root.length), file] as const] : [],
      ),
    );
  }
}
