import { ApiError, type RequestOptions } from '@convoke/sdk';
import { Fragment, useState, type ReactNode } from 'react';
import { stringify } from 'yaml';
import { reload } from '../api/queries';
import { DiffView } from './diff-view';
import { DraftScope, useDraft, useKept } from './draft';

/** Makes a write hold only if the definition is still as the form shows it. */
export type IfUnchanged = <T>(write: (options: RequestOptions) => Promise<T>) => Promise<T>;

/** For a form that creates something. */
export const unconditionally: IfUnchanged = (write) => write({});

interface Props<T> {
  /** As it was last loaded. */
  of: T;
  reread: () => Promise<T>;
  /** The text in which a change is shown. By default, its fields. */
  textOf?: (value: T) => string;
  children: (shown: T, ifUnchanged: IfUnchanged) => ReactNode;
}

/** These move with no edit. */
const NOT_EDITED = ['etag', 'version', 'next_at', 'last', 'fault', 'definition'];
const fieldsOf = (value: object) =>
  stringify(Object.fromEntries(Object.entries(value).filter(([field]) => !NOT_EDITED.includes(field))));

/** It comes below the form, which may be several screens long. */
const bringIntoView = (element: HTMLElement | null) => void element?.scrollIntoView({ block: 'nearest' });

/** Holds a form to the state that its typing began from, and shows what someone else has saved since. */
export const Editing = <T extends { etag: string; id?: string; name?: string }>(props: Props<T>) => (
  <DraftScope name={props.of.id ?? props.of.name ?? ''}>
    <HeldForm {...props} />
  </DraftScope>
);

function HeldForm<T extends { etag: string }>({ of, reread, textOf = fieldsOf, children }: Props<T>) {
  const { read, discard } = useDraft();
  // Part of the draft, so that one which comes back later is still held to the state that it began from.
  const [begunFrom, setBegunFrom] = useKept<T | undefined>('begun from', undefined);
  const [theirs, setTheirs] = useState<T>();
  const [overwrites, setOverwrites] = useState<string>();
  const [round, setRound] = useState(0);
  const shown = begunFrom ?? of;

  async function beginAgain(): Promise<void> {
    await reload('/v1/');
    discard();
    setTheirs(undefined);
    setOverwrites(undefined);
  }
  const ifUnchanged: IfUnchanged = async (write) => {
    setBegunFrom(shown);
    try {
      const reply = await write({ ifMatch: overwrites ?? shown.etag });
      await beginAgain();
      return reply;
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 412) throw error;
      setTheirs(await reread());
      throw new Error('Not saved, because someone else saved first.', { cause: error });
    }
  };

  const change = theirs && { before: textOf(shown), after: textOf(theirs) };
  return (
    // Adding or removing a row is a click, and begins a draft too.
    <div className="form" onChange={() => setBegunFrom(shown)} onClick={() => read() && setBegunFrom(shown)}>
      <Fragment key={`${shown.etag} ${round}`}>{children(shown, ifUnchanged)}</Fragment>
      {theirs && change && (
        <section key={theirs.etag} ref={bringIntoView} className="form" aria-label="What changed">
          <strong>What changed since you began</strong>
          {change.before === change.after ? <p>Nothing that this form shows.</p> : <DiffView {...change} />}
          <div className="row">
            <button type="button" onClick={() => void beginAgain().then(() => setRound(round + 1))}>
              Start again from theirs
            </button>
            <button
              type="button"
              disabled={overwrites === theirs.etag}
              onClick={() => setOverwrites(theirs.etag)}
            >
              Let my next save overwrite it
            </button>
          </div>
        </section>
      )}
    </div>
  );
}
