import { ARCHIVE_FIELD, LEAVING } from './archive/format';
import { COVER_FUNCTION } from './cover-script';
import { STAMP_LENGTH } from './records';

/**
 * The one script that changes state. It holds no business rule and never looks inside a payload.
 *
 * KEYS   every key that it touches, all in one partition; KEYS[1] remembers operations
 * ARGV   slot, operation id, how long to remember it (0: as long as the key), reply, steps in JSON, then payloads
 * step   name, key's index, arguments; guards come first. An argument that is a number is a payload's place in ARGV
 * result {'seen', earlier reply} | {'refused', guard's position} | {'ok', (due key, member, time, rank)... to ring}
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
-- A turn's rank is how much else its run has under way, so a run of many tasks takes turns with a run of one.
local function ring(key, member, busy)
  redis.call('ZADD', key, whole(now), member)
  local rank = busy and redis.call('HLEN', busy) or 0
  for _, value in ipairs({key, member, whole(now), whole(rank)}) do result[#result + 1] = value end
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
  in_stream = function(key, id) return #redis.call('XRANGE', key, id, id) == 1 end,
  length = function(key, length) return redis.call('LLEN', key) == tonumber(length) end,
  at_most = function(key, field, limit) return tonumber(redis.call('HGET', key, field) or 0) <= tonumber(limit) end,
  overdue = function(key, member) return (tonumber(redis.call('ZSCORE', key, member)) or math.huge) <= now end,
}

${COVER_FUNCTION}

local writes = {
  schedule = function(key, member, in_ms)
    if in_ms == '0' then ring(key, member) else redis.call('ZADD', key, whole(now + in_ms), member) end
  end,
  wake = function(key, member, busy_index, field)
    local busy = KEYS[tonumber(busy_index)]
    if (redis.call('HGET', busy, field) or 'due') ~= 'due' then return end
    redis.call('HSET', busy, field, 'due')
    if not guards.overdue(key, member) then ring(key, member, busy) end
  end,
  append = function(key, item, records_index, field)
    if redis.call('RPUSH', key, item) == 1 then redis.call('HSET', KEYS[tonumber(records_index)], field, '') end
  end,
  retire = function(key, space) redis.call('ZADD', key, whole(now), space) end,
  cover = cover,
  publish = function(_, channel, message) redis.call('PUBLISH', channel, message) end,
}

-- Lua cannot roll back, so everything that could fail is checked before the first write.
local steps, types = unpack(cjson.decode(ARGV[5]))
for position, step in ipairs(steps) do
  for at = 3, #step do
    if type(step[at]) == 'number' then step[at] = ARGV[step[at]] end
  end
  local guard = guards[step[1]]
  if guard and not guard(KEYS[step[2]], unpack(step, 3)) then return {'refused', tostring(position - 1)} end
end
for index, kind in ipairs(types) do
  local found = kind ~= '' and redis.call('TYPE', KEYS[index]).ok or 'none'
  if found ~= 'none' and found ~= kind then return redis.error_reply('ERR ' .. KEYS[index] .. ' is not a ' .. kind) end
end

for _, step in ipairs(steps) do
  local name, key = step[1], KEYS[step[2]]
  if writes[name] then writes[name](key, unpack(step, 3)) elseif not guards[name] then redis.call(name, key, unpack(step, 3)) end
end
if slot ~= '' then
  redis.call('HSET', KEYS[1], slot, operation .. reply)
  if remember_ms ~= '0' then redis.call('PEXPIRE', KEYS[1], remember_ms) end
end
return result
`;
