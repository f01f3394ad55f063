import type { ServiceName } from '@convoke/contracts';
import type { output, ZodType } from 'zod';

declare const holds: unique symbol;

/** The address of one record. */
export interface Ref<T> {
  space: string;
  name: string;
  declaration: Declaration<unknown>;
  readonly [holds]?: T;
}

/** The address of one append-only list. */
export interface ListRef<T> extends Ref<T> {
  list: true;
}

export interface RecordKind<T> {
  (space: string, id?: string): Ref<T>;
  kind: string;
}

/** The type of what a schema describes. */
export type Stored<Schema extends () => ZodType> = output<ReturnType<Schema>>;

/** One write, as a declaration judges it. For a list, `after` is the item that is appended. */
export interface RecordWrite<T> {
  action: 'create' | 'update' | 'delete' | 'append' | 'trim';
  space: string;
  id: string;
  before: T | undefined;
  after: T | undefined;
  /** Another record, as it will be after the same commit. */
  read: <Other>(ref: Ref<Other>) => Promise<Other | undefined>;
  /** Whether the same commit also puts or deletes a record of this kind. */
  comesWith(kind: { kind: string }): boolean;
}

/** A write that a service other than the owner may make. */
export interface Exception<T> {
  by: ServiceName | readonly ServiceName[];
  /** Completes "They may ...". */
  may: string;
  when(write: RecordWrite<T>): boolean;
}

/** `of` is for a kind whose records have different owners. */
export type Owner =
  | ServiceName
  | { of(write: Pick<RecordWrite<unknown>, 'space' | 'id' | 'read'>): Promise<ServiceName | undefined> };

/** Only tests act on a declaration: see `checkWrites`. */
export interface Declaration<T> {
  owner: Owner;
  /** A function, so that no start-up pays for building it. For a list, it describes one item. */
  schema: () => ZodType<T>;
  exceptions?: Exception<NoInfer<T>>[];
}

export const recordKind = <T>(kind: string, declaration: Declaration<T>): RecordKind<T> =>
  Object.assign((space: string, id = '') => ({ space, name: `${kind}:${id}`, declaration }), { kind });

export const listKind =
  <T>(kind: string, declaration: Declaration<T>) =>
  (space: string, id = ''): ListRef<T> => ({ space, name: `${kind}:${id}`, declaration, list: true });

/**
 * A record is stored as its stamp followed by its JSON. Each write draws a new stamp at random,
 * because a counter can be handed out twice by a promoted replica.
 */
export const STAMP_LENGTH = 12;
export const ABSENT = '';
export const stampOf = (stored: string | null): string => stored?.slice(0, STAMP_LENGTH) ?? ABSENT;
export const valueOf = <T>(stored: string | null): T | undefined =>
  stored === null ? undefined : (JSON.parse(stored.slice(STAMP_LENGTH)) as T);

/** What a rule may read. Redis serves it in the product, and a map in tests of the rules. */
export interface Source {
  stored(ref: Ref<unknown>): Promise<string | null>;
  length(list: ListRef<unknown>): Promise<number>;
  /** Every record of a kind, in no order. */
  all<T>(kind: RecordKind<T>, space: string): Promise<T[]>;
}

/** An actor's wake-up, for the service that runs its turns. */
export interface TurnRef {
  service: ServiceName;
  run: string;
  actor: string;
}

export interface Timer {
  service: ServiceName;
  kind: string;
  run: string;
  id: string;
}

export const dueMember = (due: TurnRef | Timer): string =>
  'actor' in due ? `turn|${due.run}|${due.actor}` : `${due.kind}|${due.run}|${due.id}`;

export function parseDueMember(service: ServiceName, member: string): TurnRef | Timer {
  const [kind = '', run = '', ...rest] = member.split('|');
  const id = rest.join('|');
  return kind === 'turn' ? { service, run, actor: id } : { service, kind, run, id };
}

/** A sweeper with nothing due rests this long. A commit that makes something due sooner tells it so. */
export const SWEEPER_REST_MS = 4000;
