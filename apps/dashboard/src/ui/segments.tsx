interface Props<T> {
  label: string;
  of: readonly T[];
  chosen: T;
  choose: (choice: T) => void;
}

/** A few ways to look at one thing. */
export const Segments = <T extends string>({ label, of, chosen, choose }: Props<T>) => (
  <div className="segments" role="group" aria-label={label}>
    {of.map((each) => (
      <button key={each} type="button" aria-pressed={each === chosen} onClick={() => choose(each)}>
        {each}
      </button>
    ))}
  </div>
);
