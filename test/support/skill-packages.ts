import { readSkillAt, writeZip } from '@convoke/skills';
import { tempFolder } from '@convoke/testing';
import type { Client } from './client';

/** Installs a skill whose instructions are "Rules of <version>". */
export async function installVersion(api: Client, name: string, version: string, fields = ''): Promise<void> {
  const text = `---\nname: ${name}\ndescription: About ${name}.\nversion: ${version}\n${fields}\n---\nRules of ${version}\n`;
  const form = new FormData();
  const zip = await writeZip(await readSkillAt(tempFolder({ 'SKILL.md': text })));
  form.append('file', new Blob([new Uint8Array(zip)]), 'skill.zip');
  await api.post('/v1/skills', form);
}
