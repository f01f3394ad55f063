import type { Change } from '@convoke/bus';
import { Problem, type SkillNeed } from '@convoke/contracts';
import { installedSkill, isSameName, type Definitions, type Draft } from '@convoke/domain/definitions';
import { bundledSkills, chosenVersion, describeSkill, fitsNeed } from '@convoke/skills';

/**
 * Looks for the skills that agents are newly given. One that a file names may be installed after the file is applied,
 * so that is only a warning. One that is there, and needs another that is not, is always refused.
 */
export async function checkSkills(change: Change, before: Definitions, draft: Draft): Promise<void> {
  for (const { team, agent } of draft.members) {
    const { name: holder, required_skills: names } = agent.definition;
    const had = before.records.agents.get(agent.id)?.definition.required_skills ?? [];
    const added = names.filter((name) => !had.includes(name));
    const declared = added.length > 0 ? draft.compose(team).skills : [];
    for (const name of added) {
      const [missing, ...neededBy] = (await missingChain(change, { name }, declared, new Set())) ?? [];
      if (!missing) continue;
      const cause =
        neededBy.length > 0
          ? `Skill "${name}" needs ${missing}, which is not installed`
          : `Skill "${name}" is not installed`;
      const advice = 'Install that with `convoke skills install`';
      if (neededBy.length > 0 || !draft.describedAgents.has(agent.id))
        throw new Problem('invalid', `${cause}, so ${holder} cannot have it. ${advice} first.`);
      draft.warnings.push(`${cause}, and ${holder} cannot work without it. ${advice}.`);
    }
  }
}

/** A skill that cannot be had, and then those that lead to it. A skill with a source of its own is fetched by a run. */
async function missingChain(
  change: Change,
  need: SkillNeed,
  declared: SkillNeed[],
  seen: Set<string>,
): Promise<string[] | undefined> {
  const own = declared.findLast(({ name }) => isSameName(name, need.name));
  if (own?.source || seen.has(need.name)) return undefined;
  seen.add(need.name);
  const fits = ({ version }: { version: string | null }) =>
    version === null || [need, own ?? need].every((each) => fitsNeed(version, each));
  const found =
    chosenVersion((await change.peek(installedSkill(need.name))) ?? [], [need, own ?? need]) ??
    (await bundledSkills()).map(describeSkill).find((each) => isSameName(each.name, need.name) && fits(each));
  const label = `"${need.name}"${need.version ? ` ${need.version}` : ''}`;
  if (!found) return [label];
  for (const dependency of found.dependencies) {
    const chain = await missingChain(change, dependency, declared, seen);
    if (chain) return [...chain, label];
  }
  return undefined;
}
