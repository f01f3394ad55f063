import { KEPT_SECRET, Problem } from '@convoke/contracts';
import { loginAddressesIn } from './recognition';

const SEALED = /^sealed:/;

export const holdsCredential = (key: string, value: string) =>
  SEALED.test(value) || (['setup', 'check'].includes(key) && loginAddressesIn(value).length > 0);

/** A definition as an administrator may see it. */
export const withoutCredentials = <T>(definition: T): T =>
  JSON.parse(JSON.stringify(definition), (key, value: unknown) =>
    typeof value === 'string' && holdsCredential(key, value) ? KEPT_SECRET : value,
  ) as T;

/** An item of a list is known by its name, or else by its kind or its variable. */
function identityOf(item: unknown): unknown {
  const { name, kind, variable } = (item ?? {}) as Record<string, unknown>;
  return name ?? kind ?? variable;
}

/** Items that are alike are matched by place, and only while there are as many as before. */
function counterpartOf(index: number, edited: unknown[], earlier: unknown[]): unknown {
  // Arguments can be added and removed round those that are kept.
  const isAmongArguments = edited[index] === KEPT_SECRET && edited.length !== earlier.length;
  const isAlike = (item: unknown) =>
    isAmongArguments
      ? item === KEPT_SECRET || SEALED.test(String(item))
      : identityOf(item) === identityOf(edited[index]);
  const alike = earlier.filter(isAlike);
  return alike.length === edited.filter(isAlike).length
    ? alike[edited.slice(0, index).filter(isAlike).length]
    : undefined;
}

/** Puts back each credential that an edited definition only says to keep. */
export function withKeptCredentials(edited: unknown, earlier: unknown): unknown {
  if (edited === KEPT_SECRET) {
    // It need not be sealed: it can be a command, or an argument that an earlier release stored.
    if (typeof earlier === 'string') return earlier;
    throw new Problem(
      'invalid',
      `"${KEPT_SECRET}" stands where no credential is stored, or where it could mean several. Give the value itself.`,
    );
  }
  if (typeof edited !== 'object' || edited === null) return edited;
  const before = (typeof earlier === 'object' && earlier) || {};

  if (!Array.isArray(edited))
    return Object.fromEntries(
      Object.entries(edited).map(([key, value]) => [
        key,
        withKeptCredentials(value, Reflect.get(before, key)),
      ]),
    );
  return edited.map((item: unknown, index) =>
    JSON.stringify(item).includes(KEPT_SECRET)
      ? withKeptCredentials(item, counterpartOf(index, edited, Object.values(before)))
      : item,
  );
}
