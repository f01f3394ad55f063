import { isDeepStrictEqual } from 'node:util';
import type { ServiceName } from '@convoke/contracts';
import { prettifyError, type ZodType } from 'zod';
import type { Change, Write } from './change';
import type { Declaration, RecordWrite, Ref } from './records';

export const always = (): boolean => true;
export const creates = ({ action }: RecordWrite<unknown>): boolean => action === 'create';
export const deletes = ({ action }: RecordWrite<unknown>): boolean => action === 'delete';
export const appends = ({ action }: RecordWrite<unknown>): boolean => action === 'append';

/** An update that leaves every other field as it was. */
export const changesOnly =
  <T>(...fields: (keyof T & string)[]) =>
  ({ action, before, after }: RecordWrite<T>): boolean => {
    const blank = Object.fromEntries(fields.map((field) => [field, null]));
    return action === 'update' && isDeepStrictEqual({ ...before, ...blank }, { ...after, ...blank });
  };

/** A write that its record's declaration does not allow. It is a bug, and never a user's mistake. */
export class UndeclaredWrite extends Error {
  override readonly name = 'UndeclaredWrite';
}

interface Stores {
  get<T>(ref: Ref<T>): Promise<T | undefined>;
}

const schemas = new WeakMap<Declaration<unknown>, ZodType>();

/** Throws unless each record that a change writes fits its schema, and is one that `service` may write. */
export async function checkWrites(change: Change, service: ServiceName, stores: Stores): Promise<void> {
  for (const write of change.writes) {
    const ref = 'ref' in write ? write.ref : 'list' in write ? write.list : undefined;
    if (!ref) continue;
    const after: unknown = 'json' in write ? JSON.parse(write.json) : undefined;
    const fault =
      (after !== undefined && misfitOf(ref, after)) ||
      (await trespassOf(change, service, stores, ref, write, after));
    if (fault)
      throw new UndeclaredWrite(
        `The ${service} may not ${write.write} "${ref.name}" in ${ref.space}: ${fault}`,
      );
  }
}

/** How a value departs from its record's schema, if it does. */
export function misfitOf({ declaration }: Ref<unknown>, value: unknown): string | undefined {
  const schema = schemas.get(declaration) ?? declaration.schema();
  schemas.set(declaration, schema);
  const { error } = schema.safeParse(value);
  return error && `it does not fit its schema.\n${prettifyError(error)}`;
}

async function trespassOf(
  change: Change,
  service: ServiceName,
  stores: Stores,
  ref: Ref<unknown>,
  { write }: Write,
  after: unknown,
): Promise<string | undefined> {
  const { space, name, declaration } = ref;
  const place = {
    space,
    id: name.slice(name.indexOf(':') + 1),
    read: <T>(other: Ref<T>) => change.peek(other),
  };
  const owner = typeof declaration.owner === 'string' ? declaration.owner : await declaration.owner.of(place);
  if (owner === service) return undefined;

  const exceptions = (declaration.exceptions ?? []).filter(({ by }) => [by].flat().includes(service));
  const before = 'list' in ref ? undefined : await valueBefore(change, stores, ref);
  const seen: RecordWrite<unknown> = {
    ...place,
    action:
      write !== 'put' ? (write as 'delete' | 'append' | 'trim') : before === undefined ? 'create' : 'update',
    before,
    after,
    comesWith: ({ kind }) => change.writtenRefs.some((other) => other.name.startsWith(`${kind}:`)),
  };
  if (exceptions.some((exception) => exception.when(seen))) return undefined;
  const allowed = exceptions.map(({ may }) => may).join(', or ');
  return `its owner is ${owner ? `the ${owner}` : 'gone'}.${allowed && ` The ${service} may only ${allowed}.`}`;
}

/** What the rule saw, if it looked. The check adds no guard, or tests would commit more safely than the product. */
function valueBefore(change: Change, stores: Stores, ref: Ref<unknown>): Promise<unknown> {
  const wasRead = change.guards.some(
    (guard) => guard.guard === 'stamp' && guard.ref.space === ref.space && guard.ref.name === ref.name,
  );
  return wasRead ? change.before(ref) : stores.get(ref);
}
