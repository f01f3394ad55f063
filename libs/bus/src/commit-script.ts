import { ARCHIVE_FIELD, LEAVING } from './archive/format';
import { COVER_FUNCTION } from './cover-script';
import { STAMP_LENGTH } from './records';

/**
 * The one script that changes state. It holds no business rule and never looks inside a payload.
 *
 * KEYS   every key that it touches, all in one partition; KEYS[1] remembers operations
 * ARGV   slot, operation id, how long to remember it (0: as long as the key), reply, [guards, writes] in JSON, payloads
 * step   name, key's index, arguments. An argument that is a number is a payload's place in ARGV
 * result {'seen', earlier reply} | {'refused', guard's position} | {'ok', (due key, member, time, rank)... to ring}
 */
export const COMMIT_SCRIPT = `#!lua
local call, KEYS, ARGV, unpack, type, tonumber = redis.call, KEYS, ARGV, unpack, type, tonumber
local slot, operation, remember_ms, reply = ARGV[1], ARGV[2] .. ' ', ARGV[3], ARGV[4]
if slot ~= '' then
  local seen = call('HGET', KEYS[1], slot)
  if seen and string.sub(seen, 1, #operation) == operation then return {'seen', string.sub(seen, #operation + 1)} end
end

local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local result = {'ok'}

local function whole(number) return string.format('%d', number) end

local function with_payloads(step)
  for at = 3, #step do
    if type(step[at]) == 'number' then step[at] = ARGV[step[at]] end
  end
  return step[1], KEYS[step[2]], step[3], step[4]
end

local function is_overdue(key, member) return (tonumber(call('ZSCORE', key, member)) or math.huge) <= now end

local function holds(step)
  local name, key, a, b = with_payloads(step)
  if name == 'stamps' then
    local count = (#step - 2) / 2
    local found = call('HMGET', key, unpack(step, 3, 2 + count))
    for at = 1, count do
      if string.sub(found[at] or '', 1, ${STAMP_LENGTH}) ~= step[2 + count + at] then return false end
    end
    return true
  elseif name == 'in_redis' then
    -- An archiver that is at work on the space must start again.
    local mark = call('HGET', key, '${ARCHIVE_FIELD}')
    return not mark or (string.find(mark, '^${LEAVING}') and call('HDEL', key, '${ARCHIVE_FIELD}'))
  elseif name == 'equals' then return call('HGET', key, a) == b
  elseif name == 'length' then return call('LLEN', key) == tonumber(a)
  elseif name == 'at_most' then return tonumber(call('HGET', key, a) or 0) <= tonumber(b)
  elseif name == 'overdue' then return is_overdue(key, a)
  elseif name == 'in_stream' then return #call('XRANGE', key, a, a) == 1
  elseif name == 'is_stream' then
    local found = call('TYPE', key).ok
    return found == 'stream' or found == 'none' or error(key .. ' is not a stream')
  end
end

-- A turn's rank is how much else its run has under way, so a run of many tasks takes turns with a run of one.
local function ring(key, member, busy)
  call('ZADD', key, whole(now), member)
  local rank = busy and call('HLEN', busy) or 0
  for _, value in ipairs({key, member, whole(now), whole(rank)}) do result[#result + 1] = value end
end

${COVER_FUNCTION}

local function write(step)
  local name, key, a, b = with_payloads(step)
  if name == 'publish' then call('PUBLISH', a, b)
  elseif name == 'append' then
    if call('RPUSH', key, a) == 1 then call('HSET', KEYS[tonumber(b)], step[5], '') end
  elseif name == 'schedule' then
    if b == '0' then ring(key, a) else call('ZADD', key, whole(now + b), a) end
  elseif name == 'wake' then
    local busy, field = KEYS[tonumber(b)], step[5]
    if (call('HGET', busy, field) or 'due') ~= 'due' then return end
    call('HSET', busy, field, 'due')
    if not is_overdue(key, a) then ring(key, a, busy) end
  elseif name == 'halt' then
    -- Only a turn that holds a lease needs telling. Any other is stopped by its guards.
    for _, state in ipairs(step[5] and call('HMGET', key, step[5]) or call('HVALS', key)) do
      if state and state ~= 'due' and state ~= 'sent' then return call('PUBLISH', a, b) end
    end
  elseif name == 'extend' then
    local text = call('HGET', key, a) or ''
    if not string.find(text, b, 1, true) then call('HSET', key, a, text .. b) end
  elseif name == 'cover' then cover(key, a, b)
  elseif name == 'retire' then call('ZADD', key, whole(now), a)
  else call(name, key, unpack(step, 3))
  end
end

-- Lua cannot roll back, so everything that could fail is checked before the first write.
local guards, writes = unpack(cjson.decode(ARGV[5]))
for position = 1, #guards do
  if not holds(guards[position]) then return {'refused', tostring(position - 1)} end
end
for position = 1, #writes do write(writes[position]) end

if slot ~= '' then
  call('HSET', KEYS[1], slot, operation .. reply)
  if remember_ms ~= '0' then call('PEXPIRE', KEYS[1], remember_ms) end
end
return result
`;
