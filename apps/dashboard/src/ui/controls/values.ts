import { Problem } from '@convoke/contracts';
import { isFields, valueAt, type Control, type ControlOf, type Fields } from './control';

/** What a person has put into controls, by `keyOf`. One that they have not touched has no entry. */
export type Edits = Record<string, unknown>;

/** A row as it is being edited. `from` is its place among the stored ones, which a new row has not. */
export interface Row {
  id: number;
  from?: number;
  edits: Edits;
}

/** The ending is the one by which a draft leaves an entry out of the browser's storage. */
export const keyOf = ({ kind, path }: Control): string =>
  kind === 'mode' ? `${path} (mode)` : kind === 'secret' ? `${path} (secret)` : path;

/** It stays in the draft when a secret does not, and so shows that one was lost in a reload. */
const markOf = ({ path }: Control) => `${path} (typed)`;

export const withEdit = (edits: Edits, control: Control, held: unknown): Edits => ({
  ...edits,
  [keyOf(control)]: held,
  ...(control.kind === 'secret' && { [markOf(control)]: true }),
});

export const isLost = (control: Control, edits: Edits): boolean =>
  markOf(control) in edits && !(keyOf(control) in edits);

export const TYPE_AGAIN = 'Type this again. What is secret is not kept through a reload.';

export const storedRowsOf = ({ path, shape }: ControlOf<'rows'>, stored: Fields): Fields[] =>
  shape ? shape.split(valueAt(stored, path)) : ((valueAt(stored, path) ?? []) as Fields[]);

const textOf = (value: unknown) =>
  typeof value === 'string' || typeof value === 'number' ? String(value) : '';

/** What a control holds before anyone touches it. */
function untouched(control: Control, stored: Fields): unknown {
  const value = valueAt(stored, control.path);
  switch (control.kind) {
    case 'switch':
      return value ?? control.usually ?? false;
    case 'checks':
      return value ?? [];
    case 'list':
      return Array.isArray(value) ? value.join('\n') : '';
    case 'mode':
      return control.read(stored);
    case 'rows':
      return storedRowsOf(control, stored).map((_, from): Row => ({ id: from, from, edits: {} }));
    case 'group':
      return {};
    default:
      return textOf(value);
  }
}

export const heldBy = (control: Control, stored: Fields, edits: Edits): unknown =>
  isLost(control, edits) ? '' : (edits[keyOf(control)] ?? untouched(control, stored));

const modeOf = ({ when }: Control, controls: Control[]) =>
  when && controls.find(({ kind, path }) => kind === 'mode' && path === when[0]);

export function isShown(control: Control, controls: Control[], stored: Fields, edits: Edits): boolean {
  const mode = modeOf(control, controls);
  if (!mode) return true;
  const isChosen = control.when?.slice(1).includes(heldBy(mode, stored, edits) as string);
  return Boolean(isChosen) && isShown(mode, controls, stored, edits);
}

const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

/** Undefined takes the key away, and with it each object that is left empty. */
function withValue(fields: Fields, [key = '', ...rest]: string[], value: unknown): Fields {
  const { [key]: earlier, ...others } = fields;
  if (rest.length > 0 && value === undefined && !isFields(earlier)) return fields;
  const next = rest.length > 0 ? withValue(isFields(earlier) ? earlier : {}, rest, value) : value;
  const isGone = next === undefined || (rest.length > 0 && Object.keys(next as Fields).length === 0);
  return isGone ? others : { ...fields, [key]: next };
}

/** Commas only between thousands, as the pages write them: 1,5 and 0,500 may mean a decimal point. */
const NUMBER = /^-?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)$/;

function valueOf(control: Control, held: unknown, stored: Fields, name: string): unknown {
  const text = textOf(held).trim();
  switch (control.kind) {
    case 'switch':
    case 'checks':
      return held;
    case 'number':
      if (text && !NUMBER.test(text))
        throw new Problem('invalid', 'This must be a number, written as 12,000 or 0.5.');
      return text ? Number(text.replaceAll(',', '')) : undefined;
    case 'list':
      return text
        ? text.split(control.verbatim ? /\s*\n\s*/ : /\s*(?:\n|,(?![^{\n]*\}))\s*/).filter(Boolean)
        : undefined;
    case 'mode':
      return control.sets?.[text];
    case 'rows': {
      const earlier = storedRowsOf(control, stored);
      const rows = (held as Row[]).map(({ from = -1, edits }, index) =>
        edited(control.of, earlier[from] ?? {}, edits, `${name}.${index}.`),
      );
      return control.shape ? control.shape.join(rows) : rows.length > 0 ? rows : undefined;
    }
    case 'group': {
      const { shape, of, path } = control;
      return shape.join(edited(of, shape.split(valueAt(stored, path)), held as Edits, `${name}.`));
    }
    default:
      return text || undefined;
  }
}

/** `stored` with what a person changed. All else stays as it is, also what no control shows. `prefix` names errors' fields. */
export function edited(controls: Control[], stored: Fields, edits: Edits, prefix = ''): Fields {
  const isChanged = (control: Control) => !isSame(heldBy(control, stored, edits), untouched(control, stored));
  let result = stored;
  for (const control of controls.filter((each) => isShown(each, controls, stored, edits))) {
    const [held, mode, name] = [
      heldBy(control, stored, edits),
      modeOf(control, controls),
      prefix + control.path,
    ];
    // Otherwise the earlier secret would stay, behind a form that says it has saved.
    if (isLost(control, edits)) throw new Problem('invalid', TYPE_AGAIN, { field: name });
    const isRevealed = mode && isChanged(mode) && control.kind !== 'mode';
    if (!isChanged(control) && !isRevealed) continue;
    try {
      const value = valueOf(control, held, stored, name);
      if (control.kind === 'mode') {
        for (const path of control.clears ?? []) result = withValue(result, path.split('.'), undefined);
      } else if (value === undefined && !isChanged(control)) continue;
      result = withValue(result, control.path.split('.'), value);
    } catch (error) {
      if (!(error instanceof Problem) || error.errors.length > 0) throw error;
      throw new Problem('invalid', error.message, { field: name });
    }
  }
  return result;
}

/** The JSON merge patch (RFC 7386) that leads from one to the other. */
export function patchBetween(before: Fields, after: Fields): Fields {
  const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])];
  return Object.fromEntries(
    keys.flatMap((key) => {
      const [from, to] = [before[key], after[key]];
      if (isSame(from, to)) return [];
      return [[key, isFields(from) && isFields(to) ? patchBetween(from, to) : (to ?? null)]];
    }),
  );
}
