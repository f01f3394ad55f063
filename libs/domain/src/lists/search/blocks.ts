import type { Bus } from '@convoke/bus';
import { idInMember, RUN_INDEX } from '../../runs/runs';
import { CUT_TAG, TEXTS, titleField, UNFILTERED } from './texts';

/*
 * A partition's runs are cut into blocks, in the order of time. Each block has a Bloom filter of the short pieces of
 * its words, by which a search passes over it unread. The latest runs are in no block yet, and are always read.
 */

export const BLOCK_RUNS = 128;
const FILTER_BITS = 2 ** 17;
/** Members of `RUN_INDEX`. A block ends just below one, and its filter's key is this name and that member. */
const ENDS = 'search-blocks';
const MAX_BLOCKS_AT_ONCE = 500;
const MAX_BITS_TESTED = 32;

/** A piece has up to six letters, or three of the scripts whose words are short. With four, most blocks have all of a rare word's. */
const PIECE_WIDTH = 6;
const FIRST_WIDE_CHARACTER = 0x2e80;

function eachBitOf(word: string, visit: (bit: number, width: number) => void): void {
  for (let start = 0; start < word.length; start++) {
    let hash = 0x811c9dc5;
    for (let at = start, width = 0; at < word.length && width < PIECE_WIDTH; at++) {
      const code = word.charCodeAt(at);
      width += code < FIRST_WIDE_CHARACTER ? 1 : 2;
      hash = Math.imul(hash ^ code, 0x9e3779b1);
      hash ^= hash >>> 15;
      visit(hash & (FILTER_BITS - 1), width);
    }
  }
}

function filterOf(words: Set<string>): Buffer {
  const filter = Buffer.alloc(FILTER_BITS / 8, words.has(CUT_TAG) ? 0xff : 0);
  const set = (bit: number) => (filter[bit >> 3] = (filter[bit >> 3] as number) | (0x80 >> (bit & 7)));
  for (const word of words) eachBitOf(word, set);
  return filter;
}

/** The longest pieces first, since they rule out the most. */
function bitsOf(words: string[]): number[] {
  const widths = new Map<number, number>();
  for (const word of words) eachBitOf(word, (bit, width) => widths.set(bit, width));
  return [...widths]
    .sort(([, a], [, b]) => b - a)
    .slice(0, MAX_BITS_TESTED)
    .map(([bit]) => bit);
}

/** Each script gets these. A filter's name begins with that of `ends`, so it is in the same partition. */
const KEYS = `local ends, unfiltered, texts, runs = unpack(KEYS)
local function end_above(member) return redis.call('ZRANGEBYLEX', ends, '(' .. member, '+', 'LIMIT', 0, 1)[1] end
local function filter_of(block) return ends .. ':' .. block end
`;

function run({ redis, keys }: Bus, partition: number, script: string, ...args: (string | number | Buffer)[]) {
  const names = [ENDS, UNFILTERED, TEXTS, RUN_INDEX].map((name) => keys.index(partition, name));
  return redis.eval(KEYS + script, names.length, ...names, ...args);
}

/** ARGV a position, bits */
const SKIP = `local position = ARGV[1]
local block = redis.call('ZRANGEBYLEX', ends, '[' .. position, '+', 'LIMIT', 0, 1)[1]
if not block then return position end
local function has_bits(filter)
  for at = 2, #ARGV do if redis.call('GETBIT', filter, ARGV[at]) == 0 then return false end end
  return true
end
local latest_unfiltered = redis.call('ZREVRANGEBYLEX', unfiltered, '(' .. position, '-', 'LIMIT', 0, 1)[1]
local starts = redis.call('ZREVRANGEBYLEX', ends, '(' .. block, '-', 'LIMIT', 0, ${MAX_BLOCKS_AT_ONCE})
if #starts < ${MAX_BLOCKS_AT_ONCE} then starts[#starts + 1] = '' end
for _, start in ipairs(starts) do
  if has_bits(filter_of(block)) then break end
  if latest_unfiltered and redis.call('ZLEXCOUNT', unfiltered, '[' .. start, '(' .. position) > 0 then break end
  block, position = start, start
end
return position`;

/** A position, at or below `before`, such that no run between them has all these words. Empty if none below has. */
export const skipBlocks = (bus: Bus, partition: number, words: string[], before: string) =>
  run(bus, partition, SKIP, before, ...bitsOf(words)) as Promise<string>;

/** Ends a block if enough runs are in none. result the end of the first block with unfiltered runs, and some of them */
const NEXT_UNFILTERED = `local first = redis.call('ZRANGE', unfiltered, 0, 0)[1]
if not first then return {} end
for _ = 1, ${MAX_BLOCKS_AT_ONCE} do
  if end_above(first) then break end
  local last = redis.call('ZRANGE', ends, -1, -1)[1] or ''
  local block = redis.call('ZRANGEBYLEX', runs, '[' .. last, '+', 'LIMIT', ${BLOCK_RUNS}, 1)[1]
  if not block then break end
  redis.call('ZADD', ends, 0, block)
end
local block = end_above(first)
if not block then return {} end
return {block, unpack(redis.call('ZRANGEBYLEX', unfiltered, '-', '(' .. block, 'LIMIT', 0, ${BLOCK_RUNS}))}`;

/** A text that has grown since it was read stays unfiltered. ARGV a block's end, bits, (member, id, bytes read)... */
const ADD_TO_FILTER = `if not redis.call('ZSCORE', ends, ARGV[1]) then return end
local filter, added = filter_of(ARGV[1]), filter_of('added')
redis.call('SET', added, ARGV[2])
redis.call('BITOP', 'OR', filter, filter, added)
redis.call('DEL', added)
for at = 3, #ARGV, 3 do
  if redis.call('HSTRLEN', texts, ARGV[at + 1]) == tonumber(ARGV[at + 2]) then redis.call('ZREM', unfiltered, ARGV[at]) end
end`;

/** Brings one block's filter up to date, and says whether one needed it. Any number of processes may do so at once. */
export async function filterNextBlock(bus: Bus, partition: number): Promise<boolean> {
  const [block, ...members] = (await run(bus, partition, NEXT_UNFILTERED)) as string[];
  if (!block) return false;
  const ids = members.map(idInMember);
  const texts = await bus.redis.hmget(bus.keys.index(partition, TEXTS), ...ids);
  const words = new Set([...ids, ...texts.join(' ').split(' ')]);
  const read = members.flatMap((member, at) => [
    member,
    idInMember(member),
    Buffer.byteLength(texts[at] ?? ''),
  ]);
  await run(bus, partition, ADD_TO_FILTER, block, filterOf(words), ...read);
  return true;
}

/** ARGV a member, its fields */
const FORGET = `redis.call('HDEL', texts, ARGV[2], ARGV[3])
redis.call('ZREM', unfiltered, ARGV[1])
local block = end_above(ARGV[1])
if not block then return end
local start = redis.call('ZREVRANGEBYLEX', ends, '(' .. block, '-', 'LIMIT', 0, 1)[1] or ''
if redis.call('ZLEXCOUNT', runs, '[' .. start, '(' .. block) > 0 then return end
redis.call('ZREM', ends, block)
redis.call('DEL', filter_of(block))`;

/** Deletes a run's words, and its block if no run is left in that. */
export async function forgetWords(bus: Bus, member: string): Promise<void> {
  const id = idInMember(member);
  await run(bus, bus.keys.partitionOf(id), FORGET, member, id, titleField(id));
}
