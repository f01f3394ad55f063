import { currentPath, currentQuery, navigate, useQueryString } from './address';

export interface Filters<Name extends string> {
  values: Record<Name, string>;
  /** Back undoes a change, unless it is made with `replace`. */
  set: (changes: Partial<Record<Name, string>>, options?: { replace?: boolean }) => void;
  clear: () => void;
  /** Some filter differs from its default. */
  active: boolean;
  /** `?team=docs` or nothing, for a link that keeps the filters. */
  suffix: string;
}

/**
 * A page's filters, kept in its address: `useFilters({ query: '', days: '30' })`. One that has its default is left
 * out of the address. Anyone can write an address, so a value may be any text.
 */
export function useFilters<Name extends string>(defaults: Record<Name, string>): Filters<Name> {
  const query = new URLSearchParams(useQueryString());
  const names = Object.keys(defaults) as Name[];
  const values = { ...defaults };
  for (const name of names) values[name] = query.get(name) ?? defaults[name];
  const changed = names.filter((name) => values[name] !== defaults[name]);

  const set: Filters<Name>['set'] = (changes, options) => {
    const next = new URLSearchParams(currentQuery());
    const before = String(next);
    for (const name of names) {
      const value = changes[name];
      if (value === defaults[name]) next.delete(name);
      else if (value !== undefined) next.set(name, value);
    }
    if (String(next) !== before) navigate(currentPath() + suffixOf(next), options);
  };
  return {
    values,
    set,
    clear: () => set(defaults),
    active: changed.length > 0,
    suffix: suffixOf(new URLSearchParams(changed.map((name) => [name, values[name]]))),
  };
}

const suffixOf = (query: URLSearchParams) => (String(query) ? `?${String(query)}` : '');
