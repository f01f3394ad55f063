import type { Skill, Team } from '@convoke/contracts';
import { localSkillsOf, writeZip, type SkillFiles } from '@convoke/skills';
import { Api } from './api';

export async function uploadSkill(api: Api, files: SkillFiles, query = ''): Promise<Skill> {
  const response = await api.fetch(`/v1/skills${query}`, {
    method: 'POST',
    body: await writeZip(files),
    headers: { 'Content-Type': 'application/zip' },
  });
  return (await response.json()) as Skill;
}

/** Installs the skills that lie beside a team file, and has the team use exactly those. */
export async function uploadLocalSkills(api: Api, team: Team | undefined): Promise<void> {
  for (const { need, files } of team ? await localSkillsOf(team) : [])
    need.version = (await uploadSkill(api, files)).version;
}
