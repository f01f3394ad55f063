import { Problem, type Skill, type SkillNeed, type SkillSource, type Team } from '@convoke/contracts';
import { isSameName } from '@convoke/domain/definitions';
import type { Secrets } from '@convoke/platform';
import { chosenVersion, originOf } from '@convoke/skills';

export interface SkillUse {
  team: string;
  agent: string;
  /** What its next run gets. Undefined if no installed version fits. */
  skill: Skill | undefined;
  needs: SkillNeed[];
}

/** The agents that need a skill, themselves or through another, given these installed versions of all skills. */
export function usesOf(name: string, teams: Team[], installed: Skill[], secrets: Secrets): SkillUse[] {
  function originIfKnown(source: SkillSource | undefined): string | undefined {
    try {
      return source && originOf(source, secrets);
    } catch (error) {
      // Its address is in a variable that is not set, which a run reports.
      if (error instanceof Problem) return undefined;
      throw error;
    }
  }
  const choose = (of: string, needs: SkillNeed[]) =>
    chosenVersion(
      installed.filter((each) => isSameName(each.name, of)),
      needs,
      originIfKnown(needs[0]?.source),
    );

  return teams.flatMap((team) =>
    [...team.agents, { ...team.teammates, name: 'teammates' }].flatMap(
      ({ name: agent, required_skills = [] }) => {
        const wanted = new Map<string, SkillNeed[]>();
        const open: SkillNeed[] = required_skills.map((each) => ({ name: each }));
        for (const need of open) {
          const key = need.name.toLowerCase();
          const earlier = wanted.get(key);
          const needs = [
            ...(earlier ?? team.skills.filter((each) => isSameName(each.name, key)).slice(-1)),
            need,
          ];
          wanted.set(key, needs);
          if (!earlier) open.push(...(choose(key, needs)?.dependencies ?? []));
        }
        const needs = wanted.get(name.toLowerCase());
        return needs ? [{ team: team.name, agent, skill: choose(name, needs), needs }] : [];
      },
    ),
  );
}
