import {
  ApiError,
  pathOf,
  type ArgsThen,
  type JsonRoute,
  type ListKey,
  type ListRoute,
  type RequestOptions,
} from '@convoke/sdk';
import { QueryCache, QueryClient, useInfiniteQuery, useQuery } from '@tanstack/react-query';
import { TimedOut } from './bounded-fetch';
import { api } from './gateway';
import { reloadQuery } from './reloading';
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
        failures < 1 &&
        error instanceof ApiError &&
        !(error instanceof TimedOut) &&
        (error.status === 0 || error.status >= 500),
    },
    mutations: { networkMode: 'always' },
  },
});
token.subscribe(() => queries.clear());

/** Loads again whatever is shown from URLs with these beginnings. A closing `?` also stands for no query at all. */
export async function reload(...prefixes: string[]): Promise<void> {
  const outdated = queries.getQueryCache().findAll({
    predicate: ({ queryKey }) => prefixes.some((prefix) => `${String(queryKey[0])}?`.startsWith(prefix)),
  });
  await Promise.all(outdated.map(reloadQuery));
}

interface Options {
  enabled?: boolean;
  refetchInterval?: number | false;
}

export function useOne<R extends JsonRoute>(route: R, ...[args, options]: ArgsThen<R, Options>) {
  const rest = [args] as ArgsThen<R, RequestOptions>;
  return useQuery({ queryKey: [pathOf(route, args)], queryFn: () => api.call(route, ...rest), ...options });
}

export function useAll<R extends ListRoute>(
  route: R,
  key: ListKey<R>,
  ...[args, options]: ArgsThen<R, Options>
) {
  const rest = [args] as ArgsThen<R, RequestOptions>;
  return useQuery({
    queryKey: [pathOf(route, args), 'all'],
    queryFn: () => api.list(route, key, ...rest),
    ...options,
  });
}

/** A list that can be long, a page at a time. */
export const usePages = <R extends ListRoute>(route: R, key: ListKey<R>, ...[args]: ArgsThen<R, never>) =>
  useInfiniteQuery({
    queryKey: [pathOf(route, args), 'pages'],
    queryFn: ({ pageParam: cursor }) => api.page(route, key, args, { cursor }),
    // While a filter changes, the list does not flash.
    placeholderData: (shown, earlier) =>
      String(earlier?.queryKey[0]).split('?')[0] === pathOf(route, args).split('?')[0] ? shown : undefined,
    initialPageParam: null as string | null,
    getNextPageParam: ({ next }) => next,
    select: ({ pages }) => pages.flatMap(({ items }) => items),
  });
