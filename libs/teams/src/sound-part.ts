import { teamSchema, type Team } from '@convoke/contracts';
import type { Path } from './places';

const isCollection = (value: unknown): value is object => typeof value === 'object' && value !== null;

/**
 * The team without the keys that the schema refused, if that is still a team. It lets the cross-checks
 * report in the same pass as the schema; it is never run.
 */
export function soundPart(input: unknown, refused: readonly { path: Path }[]): Team | undefined {
  const copy = structuredClone(input);
  for (const { path } of refused) {
    const parent = path
      .slice(0, -1)
      .reduce<unknown>((value, key) => (isCollection(value) ? Reflect.get(value, key) : undefined), copy);
    const key = path.at(-1);
    if (isCollection(parent) && key !== undefined) Reflect.deleteProperty(parent, key);
  }
  return teamSchema.safeParse(copy).data;
}
