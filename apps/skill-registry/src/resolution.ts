import { Bus } from '@convoke/bus';
import { Problem, type Skill, type SkillNeed } from '@convoke/contracts';
import { installedSkill } from '@convoke/domain/definitions';
import { chosenVersion, fitsNeed, isOutside } from '@convoke/skills';
import { Sources } from './sources';

const MAX_SKILLS = 200;
const MAX_RESTARTS = 1000;

/** Returns the pinned or else the newest version that meets every one of these needs, which are for one skill. */
export type Find = (needs: [SkillNeed, ...SkillNeed[]]) => Promise<Skill>;

/**
 * The skills that are needed, with all that they depend on, one version of each. A dependency with no source
 * is looked for where the skill that needs it came from.
 */
export async function withDependencies(wanted: SkillNeed[], find: Find): Promise<Skill[]> {
  // A range that is met late can rule out a version that was chosen early. It is kept, and the choosing starts again.
  const learnt: SkillNeed[] = [];
  for (let restarts = 0; restarts < MAX_RESTARTS; restarts++) {
    const chosen = new Map<string, Skill>();
    const needs = [...wanted];
    const unmet = await (async () => {
      for (const need of needs) {
        const name = need.name.toLowerCase();
        const earlier = chosen.get(name);
        if (earlier && !fitsNeed(earlier.version, need)) return need;
        if (earlier) continue;
        if (chosen.size >= MAX_SKILLS)
          throw new Problem('too_large', `An agent may have ${MAX_SKILLS} skills.`);
        const skill = await find([need, ...learnt.filter((each) => each.name.toLowerCase() === name)]);
        chosen.set(name, skill);
        const source =
          isOutside(need.source) && need.source ? { ...need.source, path: undefined } : undefined;
        needs.push(...skill.dependencies.map((dependency) => ({ ...dependency, source })));
      }
      return undefined;
    })();
    if (!unmet) return [...chosen.values()];
    learnt.push(unmet);
  }
  throw new Problem('invalid', 'No versions of these skills go together. Name exact ones.');
}

/** `obtain` installs a skill that is missing. */
export function finder(bus: Bus, sources: Sources, obtain: (need: SkillNeed) => Promise<Skill>): Find {
  return async (needs) => {
    const [{ name, source }] = needs;
    const fits = ({ version }: Skill) => needs.every((need) => fitsNeed(version, need));
    const versions = (await bus.read.get(installedSkill(name))) ?? [];
    const found =
      chosenVersion(versions, needs, source && sources.originOf(source)) ?? (await obtain(needs[0]));
    if (fits(found)) return found;
    const ranges = needs.map(({ version }) => version ?? 'any').join(' and ');
    throw new Problem(
      'invalid',
      `Skill "${name}" is needed in version ${ranges}, and its source has ${found.version}. Install one that fits.`,
    );
  };
}
