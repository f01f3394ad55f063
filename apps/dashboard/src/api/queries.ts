import { QueryCache, QueryClient, useInfiniteQuery, useQuery } from '@tanstack/react-query';
import { ApiError, get, getAll, getPage } from './client';
import { token } from './token';

/** A query's key starts with its URL. */
export const queries = new QueryClient({
  queryCache: new QueryCache({
    // What was loaded earlier stays through an outage, and goes once it is refused.
    onError(error, query) {
      if (error instanceof ApiError && error.status === 403) query.setState({ data: undefined });
    },
  }),
  defaultOptions: {
    queries: {
      // The gateway is often on this very machine, which needs no network.
      networkMode: 'always',
      retry: (failures, error) =>
        failures < 1 && error instanceof ApiError && (error.status === 0 || error.status >= 500),
    },
    mutations: { networkMode: 'always' },
  },
});
token.subscribe(() => queries.clear());

/** Loads again whatever is shown from URLs with these beginnings. */
export const reload = (...prefixes: string[]): Promise<void> =>
  queries.invalidateQueries({
    predicate: ({ queryKey }) => prefixes.some((prefix) => String(queryKey[0]).startsWith(prefix)),
  });

interface Options {
  enabled?: boolean;
  refetchInterval?: number | false;
}

export const useOne = <T>(url: string, options?: Options) =>
  useQuery({ queryKey: [url], queryFn: () => get<T>(url), ...options });

export const useAll = <T>(url: string, key: string, options?: Options) =>
  useQuery({ queryKey: [url, 'all'], queryFn: () => getAll<T>(url, key), ...options });

/** A list that can be long, a page at a time. */
export const usePages = <T>(url: string, key: string) =>
  useInfiniteQuery({
    queryKey: [url, 'pages'],
    queryFn: ({ pageParam }) => getPage<T>(url, key, pageParam),
    initialPageParam: null as string | null,
    getNextPageParam: ({ next }) => next,
    select: ({ pages }) => pages.flatMap(({ items }) => items),
  });
