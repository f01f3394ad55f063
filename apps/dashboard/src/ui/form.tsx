import { useMutation } from '@tanstack/react-query';
import { useId, type ComponentProps, type ReactNode } from 'react';
import { reload } from '../api/queries';
import { toast } from './toasts';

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

/** Shows a refusal beside what was typed, and on success reloads what the page shows. */
export function Form({ save, submit = 'Save', done, danger, close, children }: FormProps) {
  const { mutate, error, isPending } = useMutation({
    mutationFn: save,
    onSuccess() {
      void reload('/v1/');
      if (done) toast(done);
      close?.();
    },
  });
  return (
    <form
      className="form"
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        if (!isPending) mutate(new Values(new FormData(event.currentTarget)));
      }}
    >
      {children}
      {error && (
        <p className="notice bad" role="alert">
          {error.message}
        </p>
      )}
      <div className="row form-buttons">
        <button className={danger ? 'danger solid' : 'primary'} aria-busy={isPending}>
          {submit}
        </button>
        {close && (
          <button type="button" onClick={close}>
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

function Field({
  label,
  hint,
  control,
}: Labelled & { control: (props: { id: string; 'aria-describedby'?: string }) => ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {control({ id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export const Input = ({ label, hint, ...props }: Labelled & ComponentProps<'input'>) => (
  <Field label={label} hint={hint} control={(own) => <input autoComplete="off" {...own} {...props} />} />
);

export const TextArea = ({ label, hint, ...props }: Labelled & ComponentProps<'textarea'>) => (
  <Field label={label} hint={hint} control={(own) => <textarea rows={3} {...own} {...props} />} />
);

export type Option = readonly [value: string, label: string];

export const Options = ({ of }: { of: readonly Option[] }) =>
  of.map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));

export const Select = ({
  label,
  hint,
  options,
  ...props
}: Labelled & { options: readonly Option[] } & ComponentProps<'select'>) => (
  <Field
    label={label}
    hint={hint}
    control={(own) => (
      <select {...own} {...props}>
        <Options of={options} />
      </select>
    )}
  />
);

export const Check = ({ label, ...props }: { label: string } & ComponentProps<'input'>) => (
  <label className="check">
    <input type="checkbox" {...props} />
    {label}
  </label>
);

interface ChecksProps extends Labelled {
  name: string;
  options: readonly Option[];
  chosen?: string[];
}

/** What is chosen and not among the options is offered too, so that saving never drops it unseen. */
export function Checks({ label, hint, name, options, chosen = [] }: ChecksProps) {
  const others = chosen.filter((each) => !options.some(([value]) => value === each));
  return (
    <fieldset className="field">
      <legend>{label}</legend>
      <div className="checks">
        {[...options, ...others.map((each): Option => [each, each])].map(([value, text]) => (
          <Check key={value} label={text} name={name} value={value} defaultChecked={chosen.includes(value)} />
        ))}
      </div>
      {hint && <small>{hint}</small>}
    </fieldset>
  );
}
