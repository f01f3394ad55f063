import { isUtf8 } from 'node:buffer';
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';

const WINDOW_BYTES = 2 ** 20;
/** Redis takes no longer argument. */
const MAX_ARGUMENT_BYTES = 512 * 2 ** 20;
const MAX_HEADER_BYTES = 16;
const [CR, LF, STAR, DOLLAR, ZERO] = [...Buffer.from('\r\n*$0')] as [number, number, number, number, number];
const COMMIT_START = '*1\r\n$5\r\nMULTI\r\n';
/** These store Convoke's records, items and events, as JSON, and never a raw zero. A record has a stamp in front. */
const STORES_JSON = new Set(['HSET', 'HMSET', 'RPUSH', 'XADD']);
const JSON_START = /^[0-9a-f]{0,16}(?=\{"|\[[["{])/;

export interface Scan {
  size: number;
  /** Up to here the file holds whole commits, and nothing else. */
  soundBytes: number;
  /** False if the rest is what a crash leaves of a write that was never acknowledged: its start, or only zeros. */
  mayLoseCommits: boolean;
}

/** Reads a file forwards through a window, so that memory does not grow with it. */
class Cursor {
  at = 0;
  private window = Buffer.alloc(0);
  private windowAt = 0;

  constructor(
    private readonly file: number,
    readonly size: number,
  ) {}

  /** The next bytes, or as many as there are. */
  peek(length: number): Buffer {
    const end = Math.min(this.at + length, this.size);
    if (this.at < this.windowAt || end > this.windowAt + this.window.length) {
      const room = Buffer.allocUnsafe(Math.min(Math.max(length, WINDOW_BYTES), this.size - this.at));
      this.window = room.subarray(0, readSync(this.file, room, 0, room.length, this.at));
      this.windowAt = this.at;
    }
    return this.window.subarray(this.at - this.windowAt, end - this.windowAt);
  }

  /** The number in a line such as `*3` or `$12`. */
  header(sign: number): number | undefined {
    const line = this.peek(MAX_HEADER_BYTES);
    let [value, at] = [0, 1];
    for (let digit; (digit = (line[at] ?? 0) - ZERO) >= 0 && digit <= 9; at++) value = 10 * value + digit;
    if (line[0] !== sign || at === 1 || line[at] !== CR || line[at + 1] !== LF) return undefined;
    this.at += at + 2;
    return value;
  }

  argument(): Buffer | undefined {
    const length = this.header(DOLLAR);
    if (length === undefined || length > Math.min(MAX_ARGUMENT_BYTES, this.size - this.at)) return undefined;
    const bytes = this.peek(length + 2);
    if (bytes[length] !== CR || bytes[length + 1] !== LF) return undefined;
    this.at += length + 2;
    return bytes.subarray(0, length);
  }

  /** Whether the text occurs from here on. */
  finds(text: string): boolean {
    for (; this.at < this.size; this.at += WINDOW_BYTES - text.length)
      if (this.peek(WINDOW_BYTES).includes(text)) return true;
    return false;
  }
}

/** The log has no checksum, and Redis would load a record with a zeroed block inside it. */
function isBrokenValue(bytes: Buffer): boolean {
  if (bytes.includes(0) || !isUtf8(bytes)) return true;
  const stamp = JSON_START.exec(bytes.toString('latin1', 0, MAX_HEADER_BYTES + 2))?.[0];
  if (stamp === undefined) return false;
  try {
    JSON.parse(bytes.toString('utf8', stamp.length));
    return false;
  } catch {
    return true;
  }
}

/** Returns the command's name, or nothing if it is damaged. */
function readCommand(cursor: Cursor): string | undefined {
  const count = cursor.header(STAR) ?? 0;
  const name = count > 0 ? cursor.argument()?.toString('latin1').toUpperCase() : undefined;
  if (!name || !/^[A-Z]+$/.test(name)) return undefined;
  for (let position = 1; position < count; position++) {
    const bytes = cursor.argument();
    // A hash's field is a name, which may look like anything.
    const isValue = position > 1 && (name[0] !== 'H' || position % 2 === 1);
    if (!bytes || (isValue && STORES_JSON.has(name) && isBrokenValue(bytes))) return undefined;
  }
  return name;
}

/** Finds how far a file of Redis commands is sound. A commit of several commands lies between MULTI and EXEC. */
export function scanCommands(path: string): Scan {
  const file = openSync(path, 'r');
  try {
    const cursor = new Cursor(file, fstatSync(file).size);
    let [soundBytes, lastEnd, inCommit] = [0, 0, false];
    for (let name; (name = readCommand(cursor)); lastEnd = cursor.at) {
      if (name === (inCommit ? 'MULTI' : 'EXEC')) break;
      if (name === 'MULTI' || name === 'EXEC') inCommit = !inCommit;
      if (!inCommit) soundBytes = cursor.at;
    }
    cursor.at = soundBytes;
    const isOverwritten = cursor.peek(1)[0] !== 0 && cursor.finds('\0');
    cursor.at = lastEnd;
    return { size: cursor.size, soundBytes, mayLoseCommits: isOverwritten || cursor.finds(COMMIT_START) };
  } finally {
    closeSync(file);
  }
}
