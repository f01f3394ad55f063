import type { CommandOutput, Draft, RunEvent, RunStanding } from '@convoke/contracts';
import type { OPEN_ROUTES, ROUTES } from '@convoke/contracts/routes';
import type { z } from 'zod';
import type { Multipart } from './multipart';

// Only the table's types are imported, so that a client pays for none of its schemas as it starts.
type Specs = typeof ROUTES & typeof OPEN_ROUTES;

/** Such as `GET /v1/runs/:run`. */
export type Route = keyof Specs;

type Segments<Path> = Path extends `${infer First}/${infer Rest}` ? First | Segments<Rest> : Path;
type NameOf<Segment> = Segment extends `${':' | '*'}${infer Name}` ? Name : never;
type QueryNames<Spec> = Spec extends { query: readonly (infer Name extends string)[] } ? Name : never;

export type Upload = FormData | Blob | Multipart;

export type BodyOf<R extends Route> = Specs[R] extends { body: infer Schema }
  ? z.input<Schema> | (Specs[R] extends { upload: true } ? Upload : never)
  : undefined;

/** A route's path parameters and query parameters by their names, and its `body`. */
export type Args<R extends Route> = Record<NameOf<Segments<R>>, string> &
  Partial<Record<QueryNames<Specs[R]>, string | number | boolean | null>> &
  (undefined extends BodyOf<R> ? { body?: BodyOf<R> } : { body: BodyOf<R> });

/** The arguments may be left out where a route needs none. */
export type ArgsThen<R extends Route, Options> =
  Record<never, never> extends Args<R>
    ? [args?: Args<R>, options?: Options]
    : [args: Args<R>, options?: Options];

export type ReplyOf<R extends Route> = R extends Route
  ? Specs[R] extends { reply: infer Schema extends z.ZodType }
    ? z.output<Schema>
    : undefined
  : never;

/** The routes that answer with JSON or with nothing. */
export type JsonRoute = { [R in Route]: Specs[R] extends { reply: string } ? never : R }[Route];
export type ListRoute = {
  [R in Route]: ReplyOf<R> extends { next_cursor: string | null } ? R : never;
}[Extract<Route, `GET ${string}`>];

/** The member of a page that holds its items. */
export type ListKey<R extends Route> = {
  [Key in keyof ReplyOf<R>]-?: ReplyOf<R>[Key] extends unknown[] ? Key : never;
}[keyof ReplyOf<R>];
export type ItemOf<R extends Route> = ReplyOf<R>[ListKey<R>] extends (infer Item)[] ? Item : never;

/** What each stream sends. `ready` comes after each connection: whatever happened before it may have been missed. */
export interface Streams {
  'GET /v1/runs/:run/events': RunEvent | { type: 'standing'; data: RunStanding };
  'GET /v1/events': RunEvent | Draft | CommandOutput | { type: 'ready' } | { type: 'changed' };
}
