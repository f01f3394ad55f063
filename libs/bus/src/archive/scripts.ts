import { ARCHIVE_FIELD, LEAVING } from './format';

const NOW = `local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)`;

/** Those that free memory run even when Redis is full. */
export const ARCHIVE_SCRIPTS = {
  /**
   * Takes the spaces that have been retired long enough, and hides them from other archivers for a while.
   * KEYS retired   ARGV how long in ms, how many, for how long in ms   result the spaces
   */
  convokeClaim: `#!lua flags=allow-oom
${NOW}
local spaces = redis.call('ZRANGEBYSCORE', KEYS[1], 0, now - ARGV[1], 'LIMIT', 0, ARGV[2])
for _, space in ipairs(spaces) do redis.call('ZADD', KEYS[1], now + ARGV[3], space) end
return spaces`,

  /**
   * Marks a space as leaving. Any commit to it takes the mark off.
   * KEYS records, busy, retired   ARGV space, the archive's key   result 1 if it is marked
   */
  convokeMark: `#!lua flags=allow-oom
local mark = redis.call('HGET', KEYS[1], '${ARCHIVE_FIELD}')
if redis.call('EXISTS', KEYS[1]) == 0 or (mark and not string.find(mark, '^${LEAVING}')) then
  redis.call('ZREM', KEYS[3], ARGV[1])
  return 0
end
if redis.call('EXISTS', KEYS[2]) == 1 then return 0 end
redis.call('HSET', KEYS[1], '${ARCHIVE_FIELD}', '${LEAVING}' .. ARGV[2])
return 1`,

  /**
   * Leaves only the archive's key, if nothing has touched the space since it was marked.
   * KEYS records, busy, retired, its other keys   ARGV space, the archive's key   result 1 if it is archived
   */
  convokeSwap: `#!lua flags=allow-oom
local mark = redis.call('HGET', KEYS[1], '${ARCHIVE_FIELD}')
if mark == ARGV[2] then return 1 end
if mark ~= '${LEAVING}' .. ARGV[2] or redis.call('EXISTS', KEYS[2]) == 1 then return 0 end
for i = 4, #KEYS do redis.call('UNLINK', KEYS[i]) end
redis.call('UNLINK', KEYS[1])
redis.call('HSET', KEYS[1], '${ARCHIVE_FIELD}', ARGV[2])
redis.call('ZREM', KEYS[3], ARGV[1])
return 1`,

  /**
   * Brings a space back, unless someone else has, and retires it again.
   * KEYS records, retired, its other keys   ARGV space, the archive's key, then (count, command, key's index, arguments)...
   */
  convokeThaw: `#!lua
if redis.call('HGET', KEYS[1], '${ARCHIVE_FIELD}') ~= ARGV[2] then return 0 end
${NOW}
redis.call('HDEL', KEYS[1], '${ARCHIVE_FIELD}')
local at = 3
while at <= #ARGV do
  local last = at + 2 + tonumber(ARGV[at])
  redis.call(ARGV[at + 1], KEYS[tonumber(ARGV[at + 2])], unpack(ARGV, at + 3, last))
  at = last + 1
end
redis.call('ZADD', KEYS[2], now, ARGV[1])
return 1`,

  /**
   * Reads all of a space's records at once, if they are few and it is not archived.
   * KEYS records   ARGV how many are few   result (name, record)... | nil
   */
  convokeWhole: `#!lua flags=no-writes
if redis.call('HLEN', KEYS[1]) > tonumber(ARGV[1]) or redis.call('HEXISTS', KEYS[1], '${ARCHIVE_FIELD}') == 1 then return false end
return redis.call('HGETALL', KEYS[1])`,

  /**
   * Reads one key of a space, and in the same instant whether the space is archived.
   * KEYS records, the key   ARGV command, arguments   result {mark, the command's result}
   */
  convokeLook: `#!lua flags=no-writes
return {redis.call('HGET', KEYS[1], '${ARCHIVE_FIELD}'), redis.call(ARGV[1], KEYS[2], unpack(ARGV, 2))}`,

  /**
   * The same for several lists.
   * KEYS records, the lists   ARGV for each list the two ends of a range, or two empty ones for its length
   * result {mark, each one's result...}
   */
  convokeLists: `#!lua flags=no-writes
local found = {redis.call('HGET', KEYS[1], '${ARCHIVE_FIELD}')}
for at = 2, #KEYS do
  local from, to = ARGV[2 * at - 3], ARGV[2 * at - 2]
  found[at] = from == '' and redis.call('LLEN', KEYS[at]) or redis.call('LRANGE', KEYS[at], from, to)
end
return found`,
};
