/** Follows a counter's name in the field that holds its marks, which is no counter. */
export const MARKS_SUFFIX = ' marks';
const MAX_MARKS = 48;

/**
 * The commit script's part for `Change.cover`. Everything since a span began is covered, so the new total is the total
 * at that moment plus the span. A mark, {time, total}, is left where each span ended, and gives the total at any earlier
 * moment. Past the limit, the mark goes that is nearest to its neighbours for its age: that can only count too little,
 * and only for a span that began beside it.
 */
export const COVER_FUNCTION = `local function cover(key, field, ms)
  local marks = cjson.decode(redis.call('HGET', key, field .. '${MARKS_SUFFIX}') or '[]')
  local began, counted, before = now - ms, #marks > 0 and marks[#marks][2] or 0, 0
  while #marks > 0 and marks[#marks][1] > began do
    local mark = table.remove(marks)
    before = math.max(before, mark[2] - (mark[1] - began))
  end
  local total = math.max(counted, math.max(before, #marks > 0 and marks[#marks][2] or 0) + ms)
  marks[#marks + 1] = {now, total}
  if #marks > ${MAX_MARKS} then
    local nearest, least = 1, math.huge
    for at = 2, #marks - 1 do
      local gap = (marks[at + 1][1] - marks[at - 1][1]) / (now - marks[at][1] + 1)
      if gap < least then nearest, least = at, gap end
    end
    table.remove(marks, nearest)
  end
  redis.call('HINCRBY', key, field, whole(total - counted))
  redis.call('HSET', key, field .. '${MARKS_SUFFIX}', cjson.encode(marks))
end`;
