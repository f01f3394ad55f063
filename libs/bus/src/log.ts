import { parseEvent, type RunEvent } from '@convoke/contracts';
import type { Archives } from './archive/archives';
import type { Keys } from './keys';

export interface LogEntry {
  /** Where to go on reading after this entry. */
  cursor: string;
  event: RunEvent;
}

/** Orders ids as Redis does: by their time, and then by their number within it. */
function isAfter(id: string, other: string): boolean {
  const [[ms = 0, sequence = 0], [otherMs = 0, otherSequence = 0]] = [
    id.split('-').map(Number),
    other.split('-').map(Number),
  ];
  return ms === otherMs ? sequence > otherSequence : ms > otherMs;
}

export async function readLog(
  archives: Archives,
  keys: Keys,
  space: string,
  after: string,
  limit: number,
): Promise<LogEntry[]> {
  const [archive, live] = await archives.look<[string, [string, string]][]>(
    space,
    keys.log(space),
    'XRANGE',
    `(${after}`,
    '+',
    'COUNT',
    limit,
  );
  const entries = archive
    ? archive.log.filter(([id]) => isAfter(id, after)).slice(0, limit)
    : live.map(([id, [, json]]) => [id, json] as const);
  return entries.map(([cursor, json]) => ({ cursor, event: parseEvent(json) }));
}
