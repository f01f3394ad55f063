import { Search } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import type { Filters } from './use-filters';

/** While someone types, the list follows this often. */
const TYPING_MS = 250;
const MAX_LENGTH = 200;

interface Props<Name extends string> {
  filters: Filters<Name>;
  name: NoInfer<Name>;
  label: string;
}

export function FilterBar<Name extends string>(props: { filters: Filters<Name>; children: ReactNode }) {
  return (
    <div className="filter-bar" role="search">
      {props.children}
      {props.filters.active && (
        <button
          className="quiet"
          onClick={({ currentTarget }) => {
            // The button is about to go, and would take the keyboard's place with it.
            currentTarget.parentElement?.querySelector<HTMLElement>('input, select')?.focus();
            props.filters.clear();
          }}
        >
          Clear filters
        </button>
      )}
    </div>
  );
}

const changeOf = <Name extends string>(name: Name, value: string) =>
  ({ [name]: value }) as Partial<Record<Name, string>>;

export function SearchBox<Name extends string>({
  filters,
  name,
  label,
  placeholder = label,
}: Props<Name> & { placeholder?: string }) {
  const kept = filters.values[name];
  /** What was typed and is not yet in the address. */
  const [ahead, setAhead] = useState<string>();
  const pause = useRef<ReturnType<typeof setTimeout>>(undefined);
  const keptAt = useRef(-Infinity);
  useEffect(() => () => clearTimeout(pause.current), []);

  const keep = (text: string) => {
    clearTimeout(pause.current);
    keptAt.current = performance.now();
    // Back leaves the search, and does not spell it backwards.
    filters.set(changeOf(name, text), { replace: Boolean(kept && text) });
    setAhead(undefined);
  };
  const type = (text: string) => {
    const waitMs = keptAt.current + TYPING_MS - performance.now();
    if (waitMs <= 0) return keep(text);
    setAhead(text);
    clearTimeout(pause.current);
    pause.current = setTimeout(() => keep(text), waitMs);
  };
  const flush = () => ahead !== undefined && keep(ahead);
  return (
    <div className="search-box">
      <Search aria-hidden />
      <input
        type="search"
        aria-label={label}
        placeholder={placeholder}
        maxLength={MAX_LENGTH}
        value={ahead ?? kept}
        onChange={({ target }) => type(target.value)}
        onKeyDown={({ key }) => key === 'Enter' && flush()}
        onBlur={flush}
      />
    </div>
  );
}

/** `any` names the choice that filters nothing. A value from the address that is not among the choices is shown too. */
export function FilterSelect<Name extends string>({
  filters,
  name,
  label,
  any,
  of,
}: Props<Name> & { any?: string; of: readonly (string | readonly [value: string, label: string])[] }) {
  const value = filters.values[name];
  const choices = new Map(of.map((each) => (typeof each === 'string' ? [each, each] : each)));
  if (value && !choices.has(value)) choices.set(value, value);
  return (
    <select
      aria-label={label}
      value={value}
      onChange={({ target }) => filters.set(changeOf(name, target.value))}
    >
      {any && <option value="">{any}</option>}
      {[...choices].map(([each, text]) => (
        <option key={each} value={each}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** A day, as `2026-03-31`. */
export function FilterDate<Name extends string>({ filters, name, label }: Props<Name>) {
  const value = filters.values[name];
  return (
    <label className="filter-date">
      {label}
      <input
        type="date"
        max="9999-12-31"
        value={value}
        onChange={({ target }) => filters.set(changeOf(name, target.value), { replace: Boolean(value) })}
      />
    </label>
  );
}

/** When a day of a `FilterDate` begins in the visitor's time zone; with `daysLater` 1, when it ends. */
export function startOfDay(day: string, daysLater = 0): string | null {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return /^\d{4}-\d\d-\d\d$/.test(day) && date.getFullYear() <= 9999 ? date.toISOString() : null;
}
