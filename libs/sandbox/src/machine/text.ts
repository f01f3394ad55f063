import { readFileSync } from 'node:fs';
import { attempt } from '../attempt';
import { statOf } from './paths';

const MAX_SETTINGS_BYTES = 1024 * 1024;

/** A file's text with plain line ends, unless it is missing, unreadable or larger than `maxBytes`. */
export function readText(path: string, maxBytes = MAX_SETTINGS_BYTES): string | undefined {
  const stats = statOf(path);
  if (!stats?.isFile() || stats.size > maxBytes) return undefined;
  return attempt(() => {
    const bytes = readFileSync(path);
    const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
    return new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n');
  });
}
