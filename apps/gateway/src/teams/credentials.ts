import { KEPT_SECRET, Problem } from '@convoke/contracts';

const SEALED = /^sealed:/;

/** A definition as an administrator may see it. */
export const withoutCredentials = <T>(definition: T): T =>
  JSON.parse(JSON.stringify(definition), (_, value: unknown) =>
    typeof value === 'string' && SEALED.test(value) ? KEPT_SECRET : value,
  ) as T;

/** Puts back each credential that an edited definition only says to keep. Items of a list are matched by name, or else by place. */
export function withKeptCredentials(edited: unknown, earlier: unknown): unknown {
  if (edited === KEPT_SECRET) {
    if (typeof earlier === 'string' && SEALED.test(earlier)) return earlier;
    throw new Problem(
      'invalid',
      `"${KEPT_SECRET}" stands where no credential is stored. Give the value itself.`,
    );
  }
  if (typeof edited !== 'object' || edited === null) return edited;
  const before = (typeof earlier === 'object' && earlier) || {};
  const nameOf = (item: unknown) => (item as { name?: unknown } | null)?.name;
  if (!Array.isArray(edited))
    return Object.fromEntries(
      Object.entries(edited).map(([key, value]) => [
        key,
        withKeptCredentials(value, Reflect.get(before, key)),
      ]),
    );
  return edited.map((item, index) =>
    withKeptCredentials(
      item,
      nameOf(item)
        ? Object.values(before).find((each) => nameOf(each) === nameOf(item))
        : Reflect.get(before, index),
    ),
  );
}
