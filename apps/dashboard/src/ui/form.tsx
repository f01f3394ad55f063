import { useEffect, useId, useRef, useState, type ComponentProps, type ReactNode } from 'react';
import { reload } from '../api/queries';
import {
  checkControls,
  ErrorAt,
  FieldErrors,
  placeErrors,
  showFirstError,
  useFieldError,
  withoutErrorAt,
  type PlacedErrors,
} from './field-errors';
import { isRepeat, useOnce } from './once';
import { toast } from './toasts';
import { Restored, useFormDraft, useRestored } from './typed';

/** What a form holds. */
export class Values {
  constructor(readonly data: FormData) {}

  raw(name: string): string {
    const value = this.data.get(name);
    return typeof value === 'string' ? value : '';
  }
  text = (name: string): string => this.raw(name).trim();
  optional = (name: string): string | undefined => this.text(name) || undefined;
  /** What a `Select` holds, as one of the schema's values. */
  choice = <T,>(name: string, schema: { parse(value: unknown): T }): T => schema.parse(this.optional(name));
  checked = (name: string): boolean => this.data.has(name);
  all = (name: string): string[] => this.data.getAll(name).filter((each) => typeof each === 'string');
  list = (name: string): string[] =>
    this.text(name)
      .split(/[,\n]/)
      .map((each) => each.trim())
      .filter(Boolean);
}

interface FormProps {
  save: (values: Values) => Promise<unknown>;
  submit?: string;
  /** Said when it has worked. */
  done?: string;
  danger?: boolean;
  /** Called on success and on Cancel. */
  close?: () => void;
  children?: ReactNode;
}

/** Keeps what is typed until it is saved, shows a refusal at its field, and on success reloads what the page shows. */
export function Form({ save, submit = 'Save', done, danger, close, children }: FormProps) {
  const ref = useRef<HTMLFormElement>(null);
  const draft = useFormDraft(ref);
  const [errors, setErrors] = useState<PlacedErrors>();
  // Only a new refusal moves the cursor. Mending a field keeps `refusal`.
  useEffect(() => showFirstError(ref.current), [errors?.refusal]);
  const { start, busy } = useOnce({
    async work(form: HTMLFormElement) {
      setErrors(undefined);
      checkControls(form);
      await save(new Values(new FormData(form)));
      draft.forget();
      void reload('/v1/');
      if (done) toast(done);
      close?.();
    },
    // Whoever has closed the form meanwhile must still hear of it.
    onError: (error) =>
      ref.current ? setErrors(placeErrors(error, ref.current)) : toast(error.message, true),
  });
  return (
    <form
      ref={ref}
      className="form"
      noValidate
      onChange={({ target }) => {
        draft.onChange();
        setErrors((last) => last && withoutErrorAt(target, last));
      }}
      onClick={draft.onClick}
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        start(event.currentTarget);
      }}
    >
      {draft.isRestored && (
        <p className="notice row">
          <span className="grow">What you typed earlier is back, and not yet saved.</span>
          <button type="button" onClick={draft.startAgain}>
            Discard
          </button>
        </p>
      )}
      <FieldErrors value={errors?.atFields ?? new Map()}>
        <Restored key={draft.round} value={draft.restored}>
          {children}
        </Restored>
      </FieldErrors>
      {errors?.atFoot && (
        <p className="notice bad" role="alert">
          {errors.atFoot}
        </p>
      )}
      <div className="row form-buttons">
        <button
          className={danger ? 'danger solid' : 'primary'}
          aria-busy={busy}
          onClick={(event) => isRepeat(event) && event.preventDefault()}
        >
          {submit}
        </button>
        {close && (
          <button type="button" onClick={(event) => isRepeat(event) || (draft.forget(), close())}>
            Cancel
          </button>
        )}
      </div>
    </form>
  );
}

interface Labelled {
  label: string;
  hint?: ReactNode;
}

interface FieldProps extends Labelled {
  /** The API's name for it, by which a refusal finds it. */
  name?: string;
  control: (props: { id: string; 'aria-describedby'?: string; 'aria-invalid'?: true }) => ReactNode;
}

function Field({ label, hint, name, control }: FieldProps) {
  const id = useId();
  const field = name ?? id;
  const error = useFieldError(field);
  const described = [error && `${id}-error`, hint && `${id}-hint`].filter(Boolean).join(' ');
  return (
    <div className="field" data-field={field}>
      <label htmlFor={id}>{label}</label>
      {control({ id, 'aria-describedby': described || undefined, 'aria-invalid': error ? true : undefined })}
      <ErrorAt name={field} id={`${id}-error`} />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Input({ label, hint, ...props }: Labelled & ComponentProps<'input'>) {
  const restored = useRestored(props);
  const control: FieldProps['control'] = (own) => (
    <input autoComplete="off" {...own} {...props} {...restored} />
  );
  return <Field label={label} hint={hint} name={props.name} control={control} />;
}

export function TextArea({ label, hint, ...props }: Labelled & ComponentProps<'textarea'>) {
  const restored = useRestored(props);
  const control: FieldProps['control'] = (own) => <textarea rows={3} {...own} {...props} {...restored} />;
  return <Field label={label} hint={hint} name={props.name} control={control} />;
}

export type Option = readonly [value: string, label: string];

export const Options = ({ of }: { of: readonly Option[] }) =>
  of.map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));

type SelectProps = Labelled & { options: readonly Option[] } & ComponentProps<'select'>;

export function Select({ label, hint, options, ...props }: SelectProps) {
  const restored = useRestored(props);
  const control: FieldProps['control'] = (own) => (
    <select {...own} {...props} {...restored}>
      <Options of={options} />
    </select>
  );
  return <Field label={label} hint={hint} name={props.name} control={control} />;
}

export function Check({ label, ...props }: { label: string } & ComponentProps<'input'>) {
  const restored = useRestored({ type: 'checkbox', ...props });
  return (
    <label className="check">
      <input type="checkbox" {...props} {...restored} />
      {label}
    </label>
  );
}

interface ChecksProps extends Labelled {
  name: string;
  options: readonly Option[];
  chosen?: string[];
}

/** What is chosen and not among the options is offered too, so that saving never drops it unseen. */
export function Checks({ label, hint, name, options, chosen = [] }: ChecksProps) {
  const others = chosen.filter((each) => !options.some(([value]) => value === each));
  return (
    <fieldset className="field" data-field={name}>
      <legend>{label}</legend>
      <div className="checks">
        {[...options, ...others.map((each): Option => [each, each])].map(([value, text]) => (
          <Check key={value} label={text} name={name} value={value} defaultChecked={chosen.includes(value)} />
        ))}
      </div>
      <ErrorAt name={name} />
      {hint && <small>{hint}</small>}
    </fieldset>
  );
}
