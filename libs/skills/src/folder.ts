import { readdir, readFile, stat } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { Problem, type SkillNeed, type Team } from '@convoke/contracts';
import { packagePath } from '@convoke/host';
import { isKeyFileName } from '@convoke/secrets';
import { megabytes } from '@convoke/workspace';
import { describeSkill, fitsNeed } from './description';
import {
  Gathering,
  isLitter,
  isManifest,
  linkRefusal,
  MAX_SKILL_BYTES,
  refusedSkill,
  type SkillFiles,
} from './files';
import { readZip } from './zip';

/** Reads a skill from a folder or a ZIP on this machine. */
export async function readSkillAt(path: string): Promise<SkillFiles> {
  const found = await stat(path).catch(() => undefined);
  if (!found) throw new Problem('not_found', `There is no skill at ${path}. Name its folder or its ZIP.`);
  if (found.isFile()) {
    if (isManifest(path)) return readSkillAt(dirname(path));
    if (found.size > MAX_SKILL_BYTES) throw refusedSkill(`${path} is over ${megabytes(MAX_SKILL_BYTES)}.`);
    return readZip(await readFile(path));
  }
  const gathering = new Gathering();
  async function visit(folder: string): Promise<void> {
    for (const child of await readdir(join(path, folder), { withFileTypes: true })) {
      const inner = posix.join(folder, child.name);
      if (isLitter(inner) || (!child.isDirectory() && isKeyFileName(inner))) continue;
      if (child.isSymbolicLink()) throw linkRefusal(inner);
      if (child.isDirectory()) await visit(inner);
      if (!child.isFile()) continue;
      const { size, mode } = await stat(join(path, inner));
      await gathering.add(inner, size, Boolean(mode & 0o100), () => readFile(join(path, inner)));
    }
  }
  await visit('');
  return gathering.finish();
}

/** The skills that come with Convoke. */
export async function bundledSkills(): Promise<SkillFiles[]> {
  const names = await readdir(packagePath('skills'));
  return Promise.all(names.sort().map((name) => readSkillAt(packagePath('skills', name))));
}

/** The skills that a team file keeps beside it. Whoever reads the file installs them, since no other machine can. */
export async function localSkillsOf(team: Team): Promise<{ need: SkillNeed; files: SkillFiles }[]> {
  const found = [];
  for (const need of team.skills) {
    if (need.source?.type !== 'local') continue;
    const files = await readSkillAt(need.source.path ?? '');
    const { name, version } = describeSkill(files);
    if (name !== need.name.toLowerCase() || (version && !fitsNeed(version, need)))
      throw new Problem(
        'invalid',
        `${need.source.path} holds skill "${name}" ${version ?? ''}, and team "${team.name}" asks for "${need.name}" ${need.version ?? ''}. Correct one of them.`,
      );
    found.push({ need, files });
  }
  return found;
}
