import { createContext, createElement, use, useState, useSyncExternalStore, type ReactNode } from 'react';
import { store } from '../api/store';

const KEY = 'convoke.drafts';
/** An entry whose name ends so is never written to the browser's storage. */
export const SECRET = ' (secret)';

type Draft = Record<string, unknown>;

/** What has been typed and not saved, by scope. It lasts as long as the tab. */
const drafts = store(JSON.parse(sessionStorage.getItem(KEY) ?? '{}') as Record<string, Draft>);

drafts.subscribe(() => {
  const json = JSON.stringify(drafts.get(), (name, value: unknown) =>
    name.endsWith(SECRET) ? undefined : value,
  );
  try {
    sessionStorage.setItem(KEY, json);
  } catch {
    // Past the browser's quota, drafts last until a reload. An older copy must not come back then.
    sessionStorage.removeItem(KEY);
  }
});

export const forgetDrafts = (): void => drafts.set({});

const Scope = createContext('');

/** Tells the forms inside from others of their kind: pages, dialogs, cards and rows each have one. */
export const DraftScope = ({ name, children }: { name: string; children?: ReactNode }) =>
  createElement(Scope, { value: `${use(Scope)}\n${name}` }, children);

/** The draft of the form that this is in. */
export function useDraft() {
  const scope = use(Scope);
  return {
    read: (): Draft | undefined => drafts.get()[scope],
    write: (entries: Draft) =>
      drafts.set({ ...drafts.get(), [scope]: { ...drafts.get()[scope], ...entries } }),
    discard: () => {
      const { [scope]: draft, ...others } = drafts.get();
      if (draft) drafts.set(others);
    },
  };
}

export function useHasDraft(): boolean {
  const { read } = useDraft();
  return useSyncExternalStore(drafts.subscribe, () => read() !== undefined);
}

/** As `useState`, but part of the form's draft: kept until the form is saved or cancelled. It must be JSON. */
export function useKept<T>(name: string, initial: T | (() => T)): [T, (next: T | ((last: T) => T)) => void] {
  const { read, write } = useDraft();
  const [first] = useState(initial);
  const current = () => {
    const draft = read();
    return draft && name in draft ? (draft[name] as T) : first;
  };
  return [
    useSyncExternalStore(drafts.subscribe, current),
    (next) => write({ [name]: typeof next === 'function' ? (next as (last: T) => T)(current()) : next }),
  ];
}
