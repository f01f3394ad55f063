import { createHash } from 'node:crypto';
import type { Applied } from '@convoke/contracts';
import { holdsCredential } from '@convoke/secrets';
import { structuredPatch } from 'diff';
import { stringify } from 'yaml';

const DIFF_TIMEOUT_MS = 1000;

/** A changed credential shows as a changed line, and no more. */
const masked = (key: string, value: unknown) =>
  typeof value === 'string' && holdsCredential(key, value)
    ? `(secret ${createHash('sha256').update(value).digest('hex').slice(0, 4)})`
    : value;

/** How two states of a sealed definition differ, as lines of YAML. */
export function differenceOf(
  kind: string,
  name: string,
  before: unknown,
  after: unknown,
): Applied['changes'][number] {
  const [from = '', to = ''] = [before, after].map((each) =>
    each ? stringify(JSON.parse(JSON.stringify(each, masked))) : '',
  );
  const hunks = structuredPatch('', '', from, to, '', '', { context: 2, timeout: DIFF_TIMEOUT_MS })?.hunks;
  const diff = hunks?.map(({ lines }) => lines.join('\n')).join('\n…\n') ?? '(too much has changed to show)';
  return {
    kind,
    name,
    action: !before ? 'created' : !after ? 'deleted' : from === to ? 'unchanged' : 'changed',
    diff,
  };
}
