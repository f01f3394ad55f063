import { KEPT_SECRET, Problem, type FieldError } from '@convoke/contracts';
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
  const isHidden = (item: unknown) => item === KEPT_SECRET || SEALED.test(String(item));
  const isAmongArguments =
    edited[index] === KEPT_SECRET &&
    (edited.length !== earlier.length || edited.filter(isHidden).length === earlier.filter(isHidden).length);
  const isAlike = (item: unknown) =>
    isAmongArguments ? isHidden(item) : identityOf(item) === identityOf(edited[index]);
  const alike = earlier.filter(isAlike);
  return alike.length === edited.filter(isAlike).length
    ? alike[edited.slice(0, index).filter(isAlike).length]
    : undefined;
}

const plain = (address: unknown) => (typeof address === 'string' ? address.trim().replace(/\/+$/, '') : '');

/** Whether an edit leaves a sealed or plain address as it is stored. */
export const isSameAddress = (edited: unknown, stored: unknown): boolean =>
  edited === KEPT_SECRET || plain(edited) === plain(stored);

type Mapping = Record<string, unknown>;

/** What is kept in these is for commands in the sandbox, and goes to no address that they name. */
const FOR_SANDBOX = /^(settings\.)?((agents\.\d+\.|teammates\.)?acp|repository)$/;

/** What has changed about whoever gets the credentials of a provider, a server, a channel or the like. */
function changedReceiver(edited: Mapping, earlier: Mapping): 'address' | 'command' | undefined {
  const hasChanged = (field: string) => !isSameAddress(edited[field], earlier[field]);
  if (edited.command && hasChanged('command')) return 'command';
  // With no address of its own, its kind can choose the vendor.
  const fields = ['url', 'base_url', 'registry', ...(edited.base_url ? [] : ['kind'])];
  return fields.some(hasChanged) ? 'address' : undefined;
}

/**
 * Puts back each credential that an edited definition only says to keep. A stored credential goes only where it was
 * given for, or changing an address would be a way to read it. `at` is where `edited` stands in the request.
 */
export function withKeptCredentials(edited: unknown, earlier: unknown, at: string[] = []): unknown {
  const errors: FieldError[] = [];

  function restored(value: unknown, stored: unknown, path: string[], changed?: string): unknown {
    if (value === KEPT_SECRET) {
      // It need not be sealed: it can be a command, or an argument that an earlier release stored.
      const detail =
        typeof stored !== 'string'
          ? `"${KEPT_SECRET}" stands where no credential is stored, or where it could mean several. Give the value itself.`
          : changed &&
            `The ${changed} has changed, so type this again. A stored credential is never sent anywhere new.`;
      if (detail) errors.push({ field: path.join('.'), detail });
      return stored;
    }
    if (typeof value !== 'object' || value === null) return value;
    const before = ((typeof stored === 'object' && stored) || {}) as Mapping;
    if (Array.isArray(value))
      return value.map((item: unknown, index) =>
        JSON.stringify(item).includes(KEPT_SECRET)
          ? restored(item, counterpartOf(index, value, Object.values(before)), [...path, `${index}`], changed)
          : item,
      );
    // A variable or a header that is called `url` is no address, but a provider can be called `env`.
    const isByName = ['env', 'headers'].includes(path.at(-1) ?? '') && path.at(-2) !== 'providers';
    if (!FOR_SANDBOX.test(path.join('.')) && !isByName) changed ??= changedReceiver(value as Mapping, before);
    return Object.fromEntries(
      Object.entries(value).map(([key, part]) => [key, restored(part, before[key], [...path, key], changed)]),
    );
  }

  const whole = restored(edited, earlier, at);
  if (errors.length === 0) return whole;
  throw new Problem('invalid', errors.map(({ field, detail }) => `${field}: ${detail}`).join('\n'), {
    errors,
  });
}
