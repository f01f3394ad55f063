import { createHash } from 'node:crypto';
import { closeSync, constants, lstatSync, openSync, readdirSync, readlinkSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../attempt';
import { statOf } from '../machine/paths';
import { PART_BYTES, type ResultOf } from './protocol';

export function readPart(path: string, offset: number): ResultOf<'read'> {
  const stats = statOf(path);
  if (!stats?.isFile()) return null;
  // A command can put a pipe in its place, which would never answer.
  const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const part = Buffer.allocUnsafe(Math.max(0, Math.min(PART_BYTES, stats.size - offset)));
    const length = readSync(file, part, 0, part.length, offset);
    return { bytes: part.toString('base64', 0, length), size: stats.size };
  } finally {
    closeSync(file);
  }
}

export function describeFile(path: string): ResultOf<'describe'> {
  const stats = attempt(() => lstatSync(path));
  if (stats?.isSymbolicLink()) return { link: readlinkSync(path) };
  const file = stats?.isFile()
    ? attempt(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK))
    : undefined;
  if (!stats || file === undefined) return null;
  try {
    const [hash, part] = [createHash('sha256'), Buffer.allocUnsafe(PART_BYTES)];
    // A background command may write faster than this reads.
    for (let done = 0, length = 1; length > 0 && done < stats.size; done += length)
      hash.update(part.subarray(0, (length = readSync(file, part))));
    return { sha256: hash.digest('hex'), mode: stats.mode & 0o777 };
  } finally {
    closeSync(file);
  }
}

/** The nearest files come first. A link to a folder is followed only if it is the path that was asked for. */
export function listFiles(path: string, max: number): ResultOf<'list'> {
  const top = statOf(path);
  if (!top?.isDirectory()) return top?.isFile() ? [{ path, size: top.size }] : null;
  const found: { path: string; size: number }[] = [];
  const folders = [path];
  for (const folder of folders) {
    for (const child of attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      if (found.length === max) return found;
      const inner = join(folder, child.name);
      const stats = child.isDirectory() ? undefined : statOf(inner);
      if (child.isDirectory()) folders.push(inner);
      else if (stats?.isFile()) found.push({ path: inner, size: stats.size });
    }
  }
  return found;
}
