import { createContext, use, useEffect, useState, type RefObject } from 'react';
import { SECRET, useDraft, useHasDraft } from './draft';

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

/** What a form's controls held, by control. */
type Typed = Map<string, string | boolean>;

/** What the form had in its draft when it appeared, and has not yet given to a control. */
export const Restored = createContext<Typed>(new Map());

const isTicked = (type?: string) => type === 'checkbox' || type === 'radio';

function keyOf({ name, type, value }: { name?: string; type?: string; value?: unknown }): string {
  if (isTicked(type)) return `${name}=${typeof value === 'string' ? value : 'on'}`;
  return type === 'password' ? `${name}${SECRET}` : `${name}`;
}

export const controlsOf = (form: HTMLFormElement): Control[] =>
  [...form.querySelectorAll<Control>('input, textarea, select')].filter((each) => each.form === form);

/** Controls that share a name cannot be told apart later, and are left out. */
function typedInto(form: HTMLFormElement): Typed {
  const byKey = new Map<string, Control | null>();
  for (const control of controlsOf(form).filter(({ name, type }) => name && type !== 'file'))
    byKey.set(keyOf(control), byKey.has(keyOf(control)) ? null : control);
  const typed: Typed = new Map();
  for (const [key, control] of byKey)
    if (control)
      typed.set(key, isTicked(control.type) ? (control as HTMLInputElement).checked : control.value);
  return typed;
}

/** The properties that put the draft back into a control, unless its owner holds its value. */
export function useRestored(props: { name?: string; type?: string; value?: unknown; checked?: boolean }) {
  const restored = use(Restored);
  const key = keyOf(props);
  const [[firstKey, typed]] = useState([key, restored.get(key)] as const);
  // A row that is added later under the same name starts empty.
  useEffect(() => void restored.delete(firstKey), [restored, firstKey]);
  if (typed === undefined || (isTicked(props.type) ? props.checked : props.value) !== undefined) return {};
  return typeof typed === 'boolean' ? { defaultChecked: typed } : { defaultValue: typed };
}

/** Keeps what a form's controls hold in its draft. */
export function useFormDraft(form: RefObject<HTMLFormElement | null>) {
  const { read, write, discard } = useDraft();
  const [{ round, restored, hadDraft }, begin] = useState(() => ({
    round: 0,
    restored: new Map(Object.entries((read()?.controls ?? {}) as Record<string, string | boolean>)),
    hadDraft: read() !== undefined,
  }));
  const onChange = () =>
    void (form.current && write({ controls: Object.fromEntries([...restored, ...typedInto(form.current)]) }));
  return {
    round,
    restored,
    isRestored: useHasDraft() && hadDraft,
    onChange,
    /** A click can remove a row, which renames the controls after it. */
    onClick: () => void setTimeout(() => read() && onChange()),
    forget() {
      discard();
      begin({ round, restored: new Map(), hadDraft: false });
    },
    startAgain: () => {
      discard();
      begin({ round: round + 1, restored: new Map(), hadDraft: false });
    },
  };
}
