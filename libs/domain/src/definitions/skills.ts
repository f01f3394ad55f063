import { Bus, recordKind } from '@convoke/bus';
import {
  listOf,
  Problem,
  skillSchema,
  SYSTEM,
  type HeldSkill,
  type Skill,
  type Snapshot,
  type Team,
} from '@convoke/contracts';
import { z } from 'zod';
import { etagOf } from './etags';

/** Every installed version of one skill, oldest first. The skill-registry owns these. */
const skillVersions = recordKind('skill', { owner: 'skill-registry', schema: () => z.array(skillSchema) });
export const installedSkill = (name: string) => skillVersions(SYSTEM, name.toLowerCase());
export const installedSkills = async (bus: Bus): Promise<Skill[]> =>
  (await bus.read.all(skillVersions, SYSTEM)).flat();

export const etagOfSkill = (versions: Skill[]): string =>
  etagOf(versions.map(({ version, sha256, pinned }) => [version, sha256, pinned]));

/** Of a skill's versions, the one with exactly this number, or for null all. There is at least one. */
export function versionsNamed(versions: Skill[], name: string, version: string | null): Skill[] {
  const found = versions.filter((each) => version === null || each.version === version);
  if (found.length > 0) return found;
  throw new Problem(
    'not_found',
    versions.length > 0
      ? `Skill "${name}" has no version "${version}". Choose from: ${listOf(
          versions.map((each) => each.version),
          20,
        )}.`
      : `No skill "${name}" is installed.`,
  );
}

/** A source can take this long to answer. */
export const INSTALL_PATIENCE_MS = 120_000;
/** Stands where an actor's id would in an approval that is asked for before there is any: a skill's, or `setup`'s. */
export const SKILL_INSTALLER = 'skill-registry';

export const usesSkills = (team: Team): boolean =>
  team.skills.length > 0 ||
  [...team.agents, ...(team.teammates ? [team.teammates] : [])].some(
    ({ required_skills }) => required_skills.length > 0,
  );

export const lacksSkills = ({ teams, skills }: Snapshot): boolean => !skills && teams.some(usesSkills);

/** Under this name, which no agent can have, a team's skills list those of `teammates`. */
export const ANY_TEAMMATE = '';

export function skillsOf({ skills = [] }: Snapshot, team: string, agent: string): HeldSkill[] {
  const held = new Map(skills.find((each) => each.team === team)?.agents);
  return held.get(agent) ?? [];
}

/** Gives an agent skills for the tasks that it starts from now on, in place of any of the same names. */
export function grantSkills(snapshot: Snapshot, team: string, agent: string, added: HeldSkill[]): void {
  const kept = skillsOf(snapshot, team, agent).filter(
    ({ name }) => !added.some((each) => each.name === name),
  );
  const all = (snapshot.skills ??= []);
  if (!all.some((each) => each.team === team)) all.push({ team, agents: [], fault: null });
  for (const each of all)
    if (each.team === team) each.agents = [...new Map([...each.agents, [agent, [...kept, ...added]]])];
}

export const heldSkillOf = ({ name, version, description, entrypoints, manifest }: Skill): HeldSkill => ({
  name,
  version,
  description,
  entrypoints,
  manifest,
});
