import type { ServiceName } from '@convoke/contracts';

declare const holds: unique symbol;

/** The address of one record. */
export interface Ref<T> {
  space: string;
  name: string;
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

export const recordKind = <T>(kind: string): RecordKind<T> =>
  Object.assign((space: string, id = '') => ({ space, name: `${kind}:${id}` }), { kind });

export const listKind =
  <T>(kind: string) =>
  (space: string, id = ''): ListRef<T> => ({ space, name: `${kind}:${id}`, list: true });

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
