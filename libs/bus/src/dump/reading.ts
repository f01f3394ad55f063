import type { Redis } from 'ioredis';

/**
 * A step that restores a key. Later ones go on from earlier ones, or replace them.
 * `value` is in base64, as Redis's DUMP gives it; or null, to delete the key; or a command that adds to it, with
 * the arguments after the key in Latin-1. A key with no `ttlMs` does not expire.
 */
export type DumpedKey = [name: string, ttlMs: number, value: string | null | string[]];

/** About how much is asked of Redis at once. */
const PAGE_BYTES = 2 ** 20;
const KEYS_AT_ONCE = 500;
const MAX_PAGE_ITEMS = 5000;

/**
 * A stream with consumers is always dumped whole: it is no longer than the backlog, and its pending entries matter.
 * KEYS those to read   ARGV bytes after which to stop   result (type, ms to live, value unless it is large)...
 */
const READ_SCRIPT = `local read, bytes, limit = {}, 0, tonumber(ARGV[1])
for _, key in ipairs(KEYS) do
  local kind = redis.call('TYPE', key).ok
  local whole = kind ~= 'none' and (redis.call('MEMORY', 'USAGE', key, 'SAMPLES', 1000) <= limit
    or kind == 'stream' and #redis.call('XINFO', 'GROUPS', key) > 0)
  local value = whole and redis.call('DUMP', key)
  read[#read + 1] = {kind, math.max(0, redis.call('PTTL', key)), value}
  bytes = bytes + (value and #value or 0)
  if bytes > limit then break end
end
return read`;

/** `next` is where the next page begins, if there is one. */
type Page = { commands: (string | Buffer)[][]; next?: string };
type ReadPage = (redis: Redis, key: string, from: string, count: number) => Promise<Page>;

const scanning =
  (scan: string, add: string, arrange = (items: Buffer[]) => items): ReadPage =>
  async (redis, key, from, count) => {
    const [cursor, items] = (await redis.callBuffer(scan, key, from, 'COUNT', count)) as [Buffer, Buffer[]];
    return {
      commands: items.length > 0 ? [[add, ...arrange(items)]] : [],
      next: String(cursor) === '0' ? undefined : String(cursor),
    };
  };

const PAGE_READERS: Record<string, ReadPage> = {
  hash: scanning('HSCAN', 'HSET'),
  set: scanning('SSCAN', 'SADD'),
  // Members come before their scores, and go in after them.
  zset: scanning('ZSCAN', 'ZADD', (items) => items.reverse()),
  async list(redis, key, from, count) {
    const items = await redis.lrangeBuffer(key, from, Number(from) + count - 1);
    return items.length > 0
      ? { commands: [['RPUSH', ...items]], next: `${Number(from) + count}` }
      : { commands: [] };
  },
  async stream(redis, key, from, count) {
    const entries = await redis.xrangeBuffer(key, `(${from}`, '+', 'COUNT', count);
    return {
      commands: entries.map(([id, fields]) => ['XADD', id, ...fields]),
      next: entries.at(-1)?.[0].toString(),
    };
  },
  async string(redis, key, from) {
    const next = Number(from) + PAGE_BYTES;
    const piece = await redis.getrangeBuffer(key, from, next - 1);
    return piece.length > 0 ? { commands: [['APPEND', piece]], next: `${next}` } : { commands: [] };
  },
};

export const bytesOf = ([name, , value]: DumpedKey): number =>
  [value ?? []].flat().reduce((sum, text) => sum + text.length, name.length);

async function* readInPages(
  redis: Redis,
  key: string,
  type: string,
  name: string,
): AsyncGenerator<DumpedKey[]> {
  const readPage = PAGE_READERS[type];
  if (!readPage) throw new Error(`${key} is a ${type}, which Convoke never writes`);
  let from: string | undefined = '0';
  for (let count = 1; from !== undefined;) {
    const { commands, next }: Page = await readPage(redis, key, from, count);
    const steps = commands.map((command): DumpedKey => [
      name,
      0,
      command.map((each) => each.toString('latin1')),
    ]);
    yield steps;
    const bytes = steps.reduce((sum, step) => sum + bytesOf(step), 1);
    count = Math.min(Math.ceil((count * PAGE_BYTES) / bytes), count * 4, MAX_PAGE_ITEMS);
    from = next;
  }
}

/** Reads keys a page at a time, however large each is. Their names lose `start`. */
export async function* readKeys(redis: Redis, start: string, keys: string[]): AsyncGenerator<DumpedKey[]> {
  for (let done = 0; done < keys.length;) {
    const asked = keys.slice(done, done + KEYS_AT_ONCE);
    const read = (await redis.callBuffer('EVAL_RO', READ_SCRIPT, asked.length, ...asked, PAGE_BYTES)) as [
      type: Buffer,
      ttlMs: number,
      value: Buffer | null,
    ][];
    const found = read.map(([type, ttlMs, value], index) => {
      const key = asked[index] as string;
      return { key, name: key.slice(start.length), type: String(type), ttlMs, value };
    });
    yield found.map(({ name, ttlMs, value }) => [name, ttlMs, value && value.toString('base64')]);
    for (const { key, name, type, ttlMs, value } of found) {
      if (value || type === 'none') continue;
      yield* readInPages(redis, key, type, name);
      if (ttlMs > 0) yield [[name, 0, ['PEXPIRE', `${ttlMs}`]]];
    }
    done += read.length;
  }
}
