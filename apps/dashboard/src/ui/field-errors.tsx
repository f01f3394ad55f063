import { Problem, type FieldError } from '@convoke/contracts';
import { createContext, use } from 'react';
import { controlsOf } from './typed';

/** A form's errors, by the name of the control that shows each. */
export const FieldErrors = createContext<ReadonlyMap<string, string>>(new Map());

/** The control of that name; else the nearest one that holds the field; else the first one inside it. */
function controlFor(field: string, names: string[]): string | undefined {
  const within = (outer: string, inner: string) => `.${outer}.`.includes(`.${inner}.`);
  const holders = names.filter((name) => within(field, name)).toSorted((a, b) => b.length - a.length);
  return holders[0] ?? names.find((name) => within(name, field));
}

export interface PlacedErrors {
  refusal: Error;
  atFields: Map<string, string>;
  atFoot: string;
}

/** Sorts a refusal into what the form's fields can show, and what is left for its foot. */
export function placeErrors(error: Error, form: HTMLFormElement | null): PlacedErrors {
  const names = [...(form?.querySelectorAll<HTMLElement>('[data-field]') ?? [])].map(
    ({ dataset }) => dataset.field ?? '',
  );
  const atFields = new Map<string, string>();
  const unplaced: FieldError[] = [];
  for (const each of error instanceof Problem ? error.errors : []) {
    const name = each.field && controlFor(each.field, names);
    if (!name) unplaced.push(each);
    else if (!atFields.has(name)) atFields.set(name, each.detail);
  }
  const rest = unplaced.map(({ field, detail }) => (field ? `${field}: ${detail}` : detail)).join(' ');
  return { refusal: error, atFields, atFoot: atFields.size > 0 ? rest : error.message };
}

export function withoutErrorAt(control: Element, errors: PlacedErrors): PlacedErrors {
  const atFields = new Map(errors.atFields);
  const field = control.closest<HTMLElement>('[data-field]')?.dataset.field ?? '';
  return atFields.delete(field) ? { ...errors, atFields } : errors;
}

/** Throws what the browser itself finds wrong, to be shown as any other refusal is. */
export function checkControls(form: HTMLFormElement): void {
  const errors = controlsOf(form)
    .filter(({ willValidate, validity }) => willValidate && !validity.valid)
    .map((control) => ({
      field: control.closest<HTMLElement>('[data-field]')?.dataset.field ?? '',
      detail: control.validity.valueMissing ? 'This is required.' : control.validationMessage,
    }));
  if (errors[0]) throw new Problem('invalid', errors[0].detail, { errors });
}

/** Opens whatever hides the first error, and puts the cursor into its control. */
export function showFirstError(form: HTMLFormElement | null): void {
  const errors = [...(form?.querySelectorAll('.field-error') ?? [])];
  for (const error of errors)
    for (let fold = error.closest('details'); fold; fold = fold.parentElement?.closest('details') ?? null)
      fold.open = true;
  errors[0]?.closest('[data-field]')?.querySelector<HTMLElement>('input, select, textarea')?.focus();
}

export const useFieldError = (name: string): string | undefined => use(FieldErrors).get(name);

/** Goes inside an element whose `data-field` is this name. */
export function ErrorAt({ name, id }: { name: string; id?: string }) {
  const error = useFieldError(name);
  return (
    error && (
      <small id={id} className="field-error" role="alert">
        {error}
      </small>
    )
  );
}
