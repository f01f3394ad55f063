/** Returns the value to keep of a setting, if any. */
export type Clean = (value: string) => string | undefined;

/** The keys to keep, each a regular expression for a whole key. A list's items each follow their key's rule. */
export interface AllowList {
  [key: string]: Clean | AllowList;
}

export type Table = Record<string, unknown>;

export const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const ruleFor = (allowed: AllowList, key: string): Clean | AllowList | undefined =>
  Object.entries(allowed).find(([pattern]) => new RegExp(`^(${pattern})$`).test(key))?.[1];

function keepValue(value: unknown, rule: Clean | AllowList | undefined): unknown {
  if (!rule) return undefined;
  if (Array.isArray(value)) {
    const items = value.flatMap((item) => keepValue(item, rule) ?? []);
    return items.length ? items : undefined;
  }
  if (typeof rule !== 'function') return isTable(value) ? keepAllowed(value, rule) : undefined;
  if (typeof value === 'string') return rule(value);
  return typeof value === 'number' || typeof value === 'boolean' ? value : undefined;
}

/** What is left of `table`, unless nothing is. */
export function keepAllowed(table: Table, allowed: AllowList): Table | undefined {
  const kept = Object.entries(table)
    .map(([key, value]) => [key, keepValue(value, ruleFor(allowed, key))] as const)
    .filter(([, value]) => value !== undefined);
  return kept.length ? Object.fromEntries(kept) : undefined;
}

export function merge(under: Table, over: Table): Table {
  const merged = Object.entries(over).map(([key, value]) => {
    const old = under[key];
    return [key, isTable(old) && isTable(value) ? merge(old, value) : value] as const;
  });
  return { ...under, ...Object.fromEntries(merged) };
}
