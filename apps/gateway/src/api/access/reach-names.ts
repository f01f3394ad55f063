import { AUTO_TEAM, Problem, type Reach } from '@convoke/contracts';
import { isSameName, type Definitions } from '@convoke/domain/definitions';
import { nearMiss } from '@convoke/teams';

/** The names in a reach that nothing has, each with the one that was probably meant. */
function unknownIn(reach: Reach, definitions: Definitions, earlier: Reach) {
  if (reach === 'everything') return [];
  const known = {
    teams: [...definitions.all.map(({ name }) => name), AUTO_TEAM],
    workers: definitions.members.map(({ agent }) => agent.definition.name),
  };
  return (['teams', 'workers'] as const).flatMap((kind) => {
    const accepted = [...known[kind], ...(earlier === 'everything' ? [] : earlier[kind])];
    return reach[kind]
      .filter((name) => !accepted.some((each) => isSameName(each, name)))
      .map((name) => ({
        cause: `There is no ${kind.slice(0, -1)} "${name}"`,
        meant: nearMiss(name, known[kind]),
      }));
  });
}

export const warningsOnReach = (
  reach: Reach,
  definitions: Definitions,
  earlier: Reach = 'everything',
): string[] =>
  unknownIn(reach, definitions, earlier).map(
    ({ cause }) => `${cause} yet. The grant holds for whichever takes that name.`,
  );

/** Refuses a name that looks misspelt. Any other may be that of a team to come, and gets a warning. */
export function checkReach(reach: Reach, definitions: Definitions, earlier: Reach = 'everything'): string[] {
  const slip = unknownIn(reach, definitions, earlier).find(({ meant }) => meant);
  if (slip)
    throw new Problem('invalid', `${slip.cause}; did you mean "${slip.meant}"? If not, create it first.`, {
      field: 'reach',
    });
  return warningsOnReach(reach, definitions, earlier);
}
