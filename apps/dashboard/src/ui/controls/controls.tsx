import { KEPT_SECRET } from '@convoke/contracts';
import { Plus, X } from 'lucide-react';
import { useId, type ChangeEvent, type ReactNode } from 'react';
import { ErrorAt } from '../field-errors';
import { Check, Input, Select, TextArea } from '../form';
import { words } from '../format';
import { isRepeat } from '../once';
import { choicesOf, valueAt, type Choice, type Control, type ControlOf, type Fields } from './control';
import {
  heldBy,
  isLost,
  isShown,
  keyOf,
  storedRowsOf,
  TYPE_AGAIN,
  withEdit,
  type Edits,
  type Row,
} from './values';

interface Props {
  of: Control[];
  stored: Fields;
  edits: Edits;
  onEdit: (edits: Edits) => void;
  /** Goes before each path, to make the name by which an error finds its control. */
  prefix?: string;
}

/** Draws controls that are described as data. `edited` turns the edits into the new value. */
export function Controls({ of, stored, edits, onEdit, prefix = '' }: Props) {
  const shown = of.filter((control) => isShown(control, of, stored, edits));
  // A mode leaves its path's errors to the control that it has revealed there.
  const isShadowed = (mode: Control) => shown.some(({ path, kind }) => path === mode.path && kind !== 'mode');
  return (
    <div className="controls">
      {shown.map((control) => (
        <div key={keyOf(control)} className={control.half ? 'half' : undefined}>
          <One
            control={isLost(control, edits) ? { ...control, placeholder: TYPE_AGAIN } : control}
            name={prefix + (control.kind === 'mode' && isShadowed(control) ? keyOf(control) : control.path)}
            stored={stored}
            held={heldBy(control, stored, edits)}
            set={(held) => onEdit(withEdit(edits, control, held))}
          />
        </div>
      ))}
    </div>
  );
}

interface OneProps<Kind = Control> {
  control: Kind;
  name: string;
  stored: Fields;
  held: unknown;
  set: (held: unknown) => void;
}

/** What is stored and not among the choices is offered too, so that it is never dropped unseen. */
const withOthers = (choices: readonly Choice[], values: string[]) => [
  ...choices,
  ...choicesOf(values.filter((value) => value && !choices.some(([each]) => each === value))),
];

function One({ control, ...props }: OneProps) {
  const { name, stored, held, set } = props;
  const { label, hint, placeholder, required, path } = control;
  const listId = useId();
  const value = held as string;
  const onChange = ({ target }: ChangeEvent<{ value: string }>) => set(target.value);
  const common = { label, hint, name, required, value, onChange };
  const typed = { ...common, placeholder, spellCheck: false, autoCapitalize: 'off' };
  switch (control.kind) {
    case 'long':
      return <TextArea {...common} placeholder={placeholder} />;
    case 'script':
    case 'list':
      return <TextArea {...typed} className="code" rows={Math.min(8, value.split('\n').length + 1)} />;
    case 'number':
      return <Input {...typed} inputMode="decimal" />;
    case 'duration':
      return <Input {...typed} placeholder={placeholder ?? 'Such as 30s, 15m, 24h or 7d'} />;
    case 'secret':
      return (
        <Input
          {...typed}
          type={/^env:/.test(value) ? 'text' : 'password'}
          autoComplete="new-password"
          placeholder={placeholder ?? 'The value, or env:NAME'}
          hint={value === KEPT_SECRET ? 'Stored, and never shown. Type to replace it.' : hint}
          onFocus={({ target }) => value === KEPT_SECRET && target.select()}
        />
      );
    case 'choice':
    case 'mode':
      return <Select {...common} options={withOthers(control.choices, [value])} />;
    case 'switch':
      return (
        <div className="field switch" data-field={name}>
          <Check
            label={label}
            name={name}
            checked={held as boolean}
            onChange={({ target }) => set(target.checked)}
          />
          <ErrorAt name={name} />
          {hint && <small>{hint}</small>}
        </div>
      );
    case 'checks': {
      const chosen = held as string[];
      const toggle = (each: string) =>
        set(chosen.includes(each) ? chosen.filter((other) => other !== each) : [...chosen, each]);
      return (
        <Fieldset control={control} name={name}>
          <div className="checks">
            {withOthers(control.choices, (valueAt(stored, path) ?? []) as string[]).map(([each, text]) => (
              <Check key={each} label={text} checked={chosen.includes(each)} onChange={() => toggle(each)} />
            ))}
          </div>
        </Fieldset>
      );
    }
    case 'rows':
      return <Rows control={control} {...props} />;
    case 'group':
      return (
        <div className="field" data-field={name}>
          <Controls
            of={control.of}
            stored={control.shape.split(valueAt(stored, path))}
            edits={held as Edits}
            onEdit={set}
            prefix={`${name}.`}
          />
          <ErrorAt name={name} />
          {hint && <small>{hint}</small>}
        </div>
      );
    default:
      return (
        <>
          <Input
            {...typed}
            className={control.kind === 'code' ? 'code' : undefined}
            list={control.suggestions && listId}
          />
          {control.suggestions && (
            <datalist id={listId}>
              {control.suggestions.map((each) => (
                <option key={each} value={each} />
              ))}
            </datalist>
          )}
        </>
      );
  }
}

const Fieldset = ({ control, name, children }: { control: Control; name: string; children: ReactNode }) => (
  <fieldset className="field" data-field={name}>
    <legend>{control.label}</legend>
    {children}
    <ErrorAt name={name} />
    {control.hint && <small>{control.hint}</small>}
  </fieldset>
);

function Rows({ control, name, stored, held, set }: OneProps<ControlOf<'rows'>>) {
  const { noun, of, inline } = control;
  const rows = held as Row[];
  const earlier = storedRowsOf(control, stored);
  const add = () =>
    set([...rows, { id: Math.max(earlier.length, ...rows.map(({ id }) => id + 1)), edits: {} }]);
  return (
    <Fieldset control={control} name={name}>
      {rows.map((row, index) => (
        <div
          key={row.id}
          className={inline ? 'item inline' : 'item'}
          role="group"
          aria-label={`${words(noun)} ${index + 1}`}
        >
          <Controls
            of={of}
            stored={earlier[row.from ?? -1] ?? {}}
            edits={row.edits}
            onEdit={(edits) => set(rows.with(index, { ...row, edits }))}
            prefix={`${name}.${index}.`}
          />
          <button
            type="button"
            className="icon"
            aria-label={`Remove ${noun} ${index + 1}`}
            onClick={(event) => isRepeat(event) || set(rows.toSpliced(index, 1))}
          >
            <X />
          </button>
        </div>
      ))}
      <button type="button" className="add" onClick={(event) => isRepeat(event) || add()}>
        <Plus /> Add {noun}
      </button>
    </Fieldset>
  );
}
