import { ARCHIVE_FIELD, LEAVING } from './archive/format';
import { STAMP_LENGTH } from './records';

/**
 * The one script that changes state. It holds no business rule and never looks inside a payload.
 *
 * KEYS   every key that it touches, all in one partition; KEYS[1] remembers operations
 * ARGV   slot, operation id, how long to remember it (0: as long as the key), reply, then steps
 * step   argument count, name, key's index, the type that the key must have, arguments; guards come first
 * result {'seen', earlier reply} | {'refused', guard's position} | {'ok', (due key, member, time)... to ring}
 */
export const COMMIT_SCRIPT = `#!lua
local slot, operation, remember_ms, reply = ARGV[1], ARGV[2] .. ' ', ARGV[3], ARGV[4]
if slot ~= '' then
  local seen = redis.call('HGET', KEYS[1], slot)
  if seen and string.sub(seen, 1, #operation) == operation then
    return {'seen', string.sub(seen, #operation + 1)}
  end
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local result = {'ok'}
local function whole(number) return string.format('%.0f', number) end
local function ring(key, member)
  redis.call('ZADD', key, whole(now), member)
  for _, value in ipairs({key, member, whole(now)}) do result[#result + 1] = value end
end

local guards = {
  stamp = function(key, field, stamp)
    return string.sub(redis.call('HGET', key, field) or '', 1, ${STAMP_LENGTH}) == stamp
  end,
  -- An archiver that is at work on the space must start again.
  in_redis = function(key)
    local mark = redis.call('HGET', key, '${ARCHIVE_FIELD}')
    return not mark or (string.find(mark, '^${LEAVING}') and redis.call('HDEL', key, '${ARCHIVE_FIELD}'))
  end,
  equals = function(key, field, value) return redis.call('HGET', key, field) == value end,
  length = function(key, length) return redis.call('LLEN', key) == tonumber(length) end,
  at_most = function(key, field, limit) return tonumber(redis.call('HGET', key, field) or 0) <= tonumber(limit) end,
  overdue = function(key, member) return (tonumber(redis.call('ZSCORE', key, member)) or math.huge) <= now end,
}

local writes = {
  schedule = function(key, member, in_ms)
    if in_ms == '0' then ring(key, member) else redis.call('ZADD', key, whole(now + in_ms), member) end
  end,
  wake = function(key, member, busy_index, field)
    local busy = KEYS[tonumber(busy_index)]
    if (redis.call('HGET', busy, field) or 'due') ~= 'due' then return end
    redis.call('HSET', busy, field, 'due')
    if not guards.overdue(key, member) then ring(key, member) end
  end,
  append = function(key, item, records_index, field)
    if redis.call('RPUSH', key, item) == 1 then redis.call('HSET', KEYS[tonumber(records_index)], field, '') end
  end,
  retire = function(key, space) redis.call('ZADD', key, whole(now), space) end,
  cover = function(key, field, ms)
    local counted_to = tonumber(redis.call('HGET', key, field .. '_to') or 0)
    redis.call('HINCRBY', key, field, whole(math.max(0, math.min(tonumber(ms), now - counted_to))))
    redis.call('HSET', key, field .. '_to', whole(now))
  end,
  publish = function(_, channel, message) redis.call('PUBLISH', channel, message) end,
}

-- Lua cannot roll back, so everything that could fail is checked before the first write.
local steps, checked, at, position = {}, {}, 5, 0
while at <= #ARGV do
  local count, name, key, kind = tonumber(ARGV[at]), ARGV[at + 1], KEYS[tonumber(ARGV[at + 2])], ARGV[at + 3]
  local first, last = at + 4, at + 3 + count
  if not checked[key] then
    local found = redis.call('TYPE', key).ok
    if found ~= 'none' and found ~= kind then return redis.error_reply('ERR ' .. key .. ' is not a ' .. kind) end
    checked[key] = true
  end
  if guards[name] then
    if not guards[name](key, unpack(ARGV, first, last)) then return {'refused', tostring(position)} end
    position = position + 1
  else
    steps[#steps + 1] = {name, key, first, last}
  end
  at = last + 1
end

for _, step in ipairs(steps) do
  local name, key, first, last = unpack(step)
  if writes[name] then writes[name](key, unpack(ARGV, first, last)) else redis.call(name, key, unpack(ARGV, first, last)) end
end
if slot ~= '' then
  redis.call('HSET', KEYS[1], slot, operation .. reply)
  if remember_ms ~= '0' then redis.call('PEXPIRE', KEYS[1], remember_ms) end
end
return result
`;
