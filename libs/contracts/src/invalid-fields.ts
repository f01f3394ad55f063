import type { z } from 'zod';
import { Problem } from './problem';

type Issue = z.core.$ZodIssue;

const MAX_NAMED_FIELDS = 10;
/** How zod's own messages begin. A schema's messages are ours, and go on from the field's name. */
const ZODS_OWN = /^(Invalid|Too (small|big)|Unrecognized)/;

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};
const UNITS: Record<string, string> = { string: 'characters', array: 'items' };
const FORMATS: Record<string, string> = {
  datetime: 'a time such as 2027-01-31T09:00:00Z',
  date: 'a date such as 2027-01-31',
  url: 'an address such as https://example.org',
  email: 'an e-mail address',
  uuid: 'a UUID',
};

const digits = (limit: number | bigint) => limit.toLocaleString('en');

function choicesIn(issue: Issue): string[] {
  if (issue.code === 'invalid_value') return issue.values.map(String);
  return issue.code === 'invalid_type' ? [KINDS[issue.expected] ?? issue.expected] : [];
}

/** What was sent is never quoted, since it may be a secret. */
function predicateOf(issue: Issue): string {
  if (!ZODS_OWN.test(issue.message)) return issue.message;
  switch (issue.code) {
    case 'invalid_type':
      if (issue.message.endsWith('received undefined')) return 'is required';
      return `must be ${choicesIn(issue).join()}`;
    case 'invalid_value':
      return `must be one of: ${choicesIn(issue).join(', ')}`;
    case 'invalid_union': {
      const choices = issue.errors.flat().flatMap(choicesIn);
      return choices.length > 0 ? `must be one of: ${choices.join(', ')}` : 'is not one of the choices';
    }
    case 'too_big':
      if (issue.origin in UNITS) return `may have at most ${digits(issue.maximum)} ${UNITS[issue.origin]}`;
      return `must be ${issue.inclusive ? 'at most' : 'less than'} ${digits(issue.maximum)}`;
    case 'too_small':
      if (!(issue.origin in UNITS))
        return `must be ${issue.inclusive ? 'at least' : 'more than'} ${digits(issue.minimum)}`;
      return issue.minimum > 1
        ? `needs at least ${issue.minimum} ${UNITS[issue.origin]}`
        : 'must not be empty';
    case 'unrecognized_keys':
      return `takes no ${issue.keys.map((key) => JSON.stringify(key)).join(' or ')}`;
    case 'invalid_key':
      return issue.issues[0] ? predicateOf(issue.issues[0]) : 'is not allowed';
    case 'invalid_format':
      return FORMATS[issue.format] ? `must be ${FORMATS[issue.format]}` : 'is not written as it must be';
    default:
      return 'is not allowed';
  }
}

/** Of a union's alternatives, the one whose type was right says best what is wrong. */
function innermost(issue: Issue): Issue {
  const inner = issue.code === 'invalid_union' && issue.errors.flat().find(({ path }) => path.length > 0);
  return inner ? innermost({ ...inner, path: [...issue.path, ...inner.path] }) : issue;
}

/** What a schema refused, in plain words: as one message, and as a sentence for each field. */
export function invalidFields(issues: readonly Issue[], subject?: string): Problem {
  const faults = issues
    .slice(0, MAX_NAMED_FIELDS)
    .map(innermost)
    .map((issue) => ({ field: issue.path.join('.'), predicate: predicateOf(issue) }));
  const message = faults.map(({ field, predicate }) => `${field || 'the request'}: ${predicate}`).join('; ');
  const errors = faults.map(({ field, predicate }) => ({
    field,
    detail: `${/^[a-z]/.test(predicate) ? 'This ' : ''}${predicate.replace(/\.$/, '')}.`,
  }));
  return new Problem('invalid', subject ? `${subject}: ${message}` : message, { errors });
}
