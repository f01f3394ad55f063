import { KEPT_SECRET, Problem } from '@convoke/contracts';
import type { Control, ControlOf, Fields } from './control';

/** An object of these entries, of which no two may have one name. */
export function objectOf(entries: [name: unknown, value: unknown][]): Fields | undefined {
  const names = entries.map(([name]) => String(name));
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw new Problem('invalid', `"${twice}" is here twice. Remove one.`);
  return names.length > 0
    ? Object.fromEntries(entries.map(([name, value]) => [String(name), value]))
    : undefined;
}

/** A hidden value is found by its name, so under another it would be lost, or be another row's. */
function entryOf({ name, value = '', storedName }: Fields): [unknown, unknown] {
  if (value === KEPT_SECRET && name !== storedName)
    throw new Problem('invalid', `Type the value of "${String(name)}" again, since its name has changed.`);
  return [name, value];
}

type Pairs = Omit<ControlOf<'rows'>, 'kind' | 'of'> & { secret?: boolean; long?: boolean };

/** Names with their values, such as variables or headers. */
export const pairs = ({ secret, long, ...control }: Pairs): Control => ({
  ...control,
  kind: 'rows',
  inline: !long,
  of: [
    { path: 'name', label: 'Name', kind: 'code', required: true },
    { path: 'value', label: 'Value', kind: secret ? 'secret' : long ? 'long' : 'code', required: secret },
  ],
  shape: {
    split: (stored) =>
      Object.entries((stored ?? {}) as Fields).map(([name, value]) => ({ name, value, storedName: name })),
    join: (rows) => objectOf(rows.map(entryOf)),
  },
});
