import type { Team } from '@convoke/contracts';
import { localSkillsOf, writeZip, type SkillFiles } from '@convoke/skills';
import type { Api } from './api';

/** With `holder`, that agent gets the skill. */
export async function uploadSkill(api: Api, files: SkillFiles, holder?: { agent?: string; team?: string }) {
  const body = new Blob([await writeZip(files)], { type: 'application/zip' });
  return api.call('POST /v1/skills', { ...holder, body });
}

/** Installs the skills that lie beside a team file, and has the team use exactly those. */
export async function uploadLocalSkills(api: Api, team: Team | undefined): Promise<void> {
  for (const { need, files } of team ? await localSkillsOf(team) : [])
    need.version = (await uploadSkill(api, files)).version;
}
