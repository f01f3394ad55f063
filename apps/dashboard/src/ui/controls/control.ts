// A form described as data. This file and values.ts hold no React, so that tests can read such descriptions.

export type Choice = readonly [value: string, label: string];
export type Fields = Record<string, unknown>;

interface Common {
  /** The API's dotted path, from the object that the control is in. */
  path: string;
  label: string;
  hint?: string;
  placeholder?: string;
  required?: boolean;
  /** It shares its line with its neighbour. */
  half?: boolean;
  /** It is shown only while the `mode` of this path has one of these choices. */
  when?: readonly [mode: string, ...choices: string[]];
}

/** For a value that is stored in another shape than it is edited in. `join` may throw a `Problem`. */
export interface Reshaping<Parts> {
  split: (stored: unknown) => Parts;
  join: (parts: Parts) => unknown;
}

interface Kinds {
  /** `long` is prose, `code` one line of it and `script` several. A `secret` is hidden, and never kept in the browser. */
  text: { kind: 'text' | 'long' | 'code' | 'script' | 'secret' | 'duration'; suggestions?: string[] };
  number: { kind: 'number' };
  switch: { kind: 'switch'; /** What it is when it is not set. */ usually?: boolean };
  choice: { kind: 'choice'; choices: readonly Choice[] };
  checks: { kind: 'checks'; choices: readonly Choice[] };
  /** Texts, one on a line. Unless they are `verbatim`, a comma outside braces parts them too. */
  list: { kind: 'list'; verbatim?: boolean };
  /** Chooses between shapes. A new choice clears `path` and `clears`, and then makes its `sets`. */
  mode: {
    kind: 'mode';
    choices: readonly Choice[];
    read: (stored: Fields) => string;
    clears?: string[];
    sets?: Record<string, unknown>;
  };
  /** A list of objects. `inline` puts each on one line. */
  rows: { kind: 'rows'; noun: string; of: Control[]; inline?: boolean; shape?: Reshaping<Fields[]> };
  /** One value that several controls make up. */
  group: { kind: 'group'; of: Control[]; shape: Reshaping<Fields> };
}

export type Control = Common & Kinds[keyof Kinds];
export type ControlOf<Kind extends keyof Kinds> = Common & Kinds[Kind];

export interface Section {
  title: string;
  about: string;
  /** It is closed at first. */
  folded?: boolean;
  controls: Control[];
}

export const choicesOf = (names: string[]): Choice[] => names.map((name) => [name, name]);

/** The same controls, for the object at `path`. */
export const under = (path: string, controls: Control[]): Control[] =>
  controls.map((control) => ({
    ...control,
    path: `${path}.${control.path}`,
    when: control.when && [`${path}.${control.when[0]}`, ...control.when.slice(1)],
    ...(control.kind === 'mode' && {
      read: (stored: Fields) => control.read((valueAt(stored, path) ?? {}) as Fields),
      clears: control.clears?.map((each) => `${path}.${each}`),
    }),
  }));

/** The same controls, each shown only in that mode unless it has a condition of its own. */
export const onlyWhen = (when: Common['when'], controls: Control[]): Control[] =>
  controls.map((control) => ({ ...control, when: control.when ?? when }));

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const valueAt = (fields: Fields, path: string): unknown =>
  path
    .split('.')
    .reduce<unknown>(
      (value, key) => (isFields(value) && Object.hasOwn(value, key) ? value[key] : undefined),
      fields,
    );
