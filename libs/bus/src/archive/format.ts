import { promisify } from 'node:util';
import { gunzip, gzip, gzipSync } from 'node:zlib';
import { FORMAT_VERSION, Problem } from '@convoke/contracts';

export const ARCHIVE_PREFIX = 'archives';

/** A field among a space's records. It holds the key of its archive, or `leaving <key>` while that is written. */
export const ARCHIVE_FIELD = '#archive';
export const LEAVING = 'leaving ';
/** A space's lists are named among its records, after this, so that nothing has to search for them. */
export const LIST_FIELD = '#list:';

/** All that Redis held of one space, exactly as it held it. */
export interface Archive {
  records: Record<string, string>;
  counters: Record<string, string>;
  operations: Record<string, string>;
  lists: Record<string, string[]>;
  log: [id: string, event: string][];
}

export const archiveKeyIn = (mark: string | null | undefined): string | undefined =>
  mark && !mark.startsWith(LEAVING) ? mark : undefined;

/** Up to this, the thread pool costs more than the work. */
const MAX_BLOCKING_CHARS = 256 * 1024;

export async function packArchive(archive: Archive): Promise<Buffer> {
  const json = JSON.stringify({ version: FORMAT_VERSION, ...archive });
  return json.length > MAX_BLOCKING_CHARS
    ? promisify(gzip)(json, { level: 3 })
    : gzipSync(json, { level: 3 });
}

export async function unpackArchive(key: string, bytes: Buffer): Promise<{ archive: Archive; size: number }> {
  const json = (await promisify(gunzip)(bytes)).toString();
  const { version, ...archive } = JSON.parse(json) as Archive & { version: number };
  if (version > FORMAT_VERSION)
    throw new Problem(
      'unavailable',
      `${key} is in format ${version}, and this Convoke reads up to ${FORMAT_VERSION}. Upgrade Convoke.`,
    );
  return { archive, size: json.length };
}
