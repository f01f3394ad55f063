import type { ReactNode } from 'react';

interface Query<T> {
  data: T | undefined;
  error: Error | null;
  refetch: () => unknown;
  hasNextPage?: boolean;
  fetchNextPage?: () => unknown;
}

interface Props<T> {
  query: Query<T>;
  /** Shown in place of an empty list. */
  empty?: ReactNode;
  children: (data: T) => ReactNode;
}

export const Loading = () => <p className="loading">Loading…</p>;

/** Something that is loading, has failed, is empty or is there. */
export function Loaded<T>({ query, empty, children }: Props<T>) {
  const { data, error } = query;
  return (
    <>
      {error && (
        <div className="notice bad row" role="alert">
          <span className="grow">{error.message}</span>
          <button onClick={() => void query.refetch()}>Try again</button>
        </div>
      )}
      {data === undefined
        ? !error && <Loading />
        : empty && Array.isArray(data) && data.length === 0
          ? empty
          : children(data)}
      {query.hasNextPage && (
        <button className="more" onClick={() => void query.fetchNextPage?.()}>
          Show older
        </button>
      )}
    </>
  );
}
