import { AUDITED_NEW_SECRET, AUDITED_SECRET, clip, type AuditChange } from '@convoke/contracts';
import { credentialsIn, credentialsInText, holdsCredential, isSecretName } from '@convoke/secrets';

export const MAX_AUDITED_CHANGES = 100;
const MAX_AUDITED_VALUE_CHARS = 4000;
/** For the fields of all of an entry's changes together. */
export const MAX_AUDITED_CHARS = 32_000;
const CONTEXT_CHARS = 200;

/** A thing as it was and as it is, whole and as it is stored. A side on which it does not exist is undefined. */
export interface Changed {
  /** Such as `agent`, `mcp_server` or `memory`. */
  kind: string;
  name: string;
  before: object | undefined;
  after: object | undefined;
}

const isNested = (value: unknown): value is object => typeof value === 'object' && value !== null;
const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

/** Items go by their names, so that taking one out does not seem to change all those after it. */
function itemsOf(list: unknown[]): [string, unknown][] {
  const names = list.map((item) => (item as { name?: unknown } | null)?.name);
  const areNamed = names.every((name) => typeof name === 'string') && new Set(names).size === list.length;
  return list.map((item, index) => [String(areNamed ? names[index] : index), item]);
}

/** Values by their dotted paths. A list of plain values is one value. */
function flatten(value: unknown, path = '', into = new Map<string, unknown>()): Map<string, unknown> {
  if (value === undefined || value === null) return into;
  if (!isNested(value)) return into.set(path, value);
  if (Array.isArray(value) && !value.some(isNested)) return value.length > 0 ? into.set(path, value) : into;
  const parts = Array.isArray(value) ? itemsOf(value) : Object.entries(value);
  for (const [key, part] of parts) flatten(part, path ? `${path}.${key}` : key, into);
  return into;
}

/** `earlier` is the field's other value. A secret that it lacks is marked as changed. */
function masked(path: string, value: unknown, earlier?: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => masked(path, item, earlier));
  if (typeof value !== 'string' || /^env:\w+$/.test(value)) return value;
  const key = path.slice(path.lastIndexOf('.') + 1);
  const secrets = holdsCredential(key, value)
    ? [value]
    : isSecretName(key) && !key.endsWith('_env')
      ? credentialsIn(key, value)
      : credentialsInText(value);
  const isOld = (secret: string) =>
    earlier === undefined ||
    [earlier].flat().some((each) => typeof each === 'string' && each.includes(secret));
  return secrets.reduce(
    (text, secret) => text.replaceAll(secret, isOld(secret) ? AUDITED_SECRET : AUDITED_NEW_SECRET),
    value,
  );
}

/** Of two long texts, the part from just before their first difference. */
function shortened(values: unknown[]): unknown[] {
  const texts = values.map((value) => (Array.isArray(value) ? value.join('\n') : value));
  if (!texts.some((text) => typeof text === 'string' && text.length > MAX_AUDITED_VALUE_CHARS)) return values;
  const [first = '', second = ''] = texts.map((text) => (typeof text === 'string' ? text : ''));
  let same = 0;
  while (same < first.length && first[same] === second[same]) same++;
  const start = Math.max(0, same - CONTEXT_CHARS);
  return texts.map((text) =>
    typeof text === 'string' ? clip((start ? '…' : '') + text.slice(start), MAX_AUDITED_VALUE_CHARS) : text,
  );
}

function differingFields({ before, after }: Changed): [path: string, before: unknown, after: unknown][] {
  const [from, to] = [flatten(before), flatten(after)];
  return [...new Set([...from.keys(), ...to.keys()])]
    .filter((path) => !isSame(from.get(path), to.get(path)))
    .map((path) => {
      const values = [masked(path, from.get(path)), masked(path, to.get(path), from.get(path))];
      return [path, ...(shortened(values) as [unknown, unknown])];
    });
}

/** What the audit trail keeps of them: the fields that differ, with no secret, and within its bounds. */
export function auditChangesOf(all: Changed[]): { changes: AuditChange[]; changes_left_out?: number } {
  const differing = all
    .map((changed) => ({ ...changed, fields: differingFields(changed) }))
    .filter(({ fields, before, after }) => fields.length > 0 || !before !== !after);
  let room = MAX_AUDITED_CHARS;
  const fits = (field: unknown) => {
    const { length } = JSON.stringify(field);
    if (length > room) return false;
    room -= length;
    return true;
  };
  const changes = differing.slice(0, MAX_AUDITED_CHANGES).map(({ kind, name, before, after, fields }) => {
    const kept = fields.filter(fits);
    const side = (index: 1 | 2) =>
      Object.fromEntries(kept.flatMap((each) => (each[index] === undefined ? [] : [[each[0], each[index]]])));
    return {
      kind,
      name,
      before: before ? side(1) : null,
      after: after ? side(2) : null,
      ...(kept.length < fields.length && { fields_left_out: fields.length - kept.length }),
    };
  });
  const leftOut = differing.length - changes.length;
  return { changes, ...(leftOut > 0 && { changes_left_out: leftOut }) };
}
