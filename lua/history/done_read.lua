-- done_read: one step through the chunks of done jobs. Changes nothing.
-- KEYS: done, retention
-- ARGV: from:int, count:int, is_oldest_first:int, within_ms:int, text
-- It reads `count` chunks from the number `from` on, or from the start if that is 0. Unless
-- `within_ms` is 0, older chunks are left out. So are those that lack `text`.
-- Returns {the time, how long and in how many bytes jobs are kept, when the oldest of them ended
-- or -1, the number to go on from or 0 at the end, {header, text...} with the newest first}.

local now_ms = math.floor(server_time() * 1000)
local keep_ms, keep_bytes = read_retention()
local from, wanted, within_ms = tonumber(ARGV.from), tonumber(ARGV.count), tonumber(ARGV.within_ms)

local function count_within(count, ms)
    return count_passing(count, function(chunk) return chunk.written > now_ms - ms end)
end

local count = count_within(count_chunks(), keep_ms)
local since_ms = count > 0 and chunk_header(count - 1).first or -1
if within_ms > 0 then
    count = count_within(count, within_ms)
end

local newest = count > 0 and chunk_header(0).number or 0
local first, last, next_number
if ARGV.is_oldest_first == '1' then
    last = math.min(newest - from, count - 1)
    first = math.max(last - wanted + 1, 0)
    next_number = first > 0 and newest - first + 1 or 0
else
    first = from > 0 and math.max(newest - from, 0) or 0
    last = math.min(first + wanted, count) - 1
    next_number = last + 1 < count and newest - last - 1 or 0
end

local items = first <= last and redis.call('LRANGE', KEYS.done, 2 * first, 2 * last + 1) or {}
local found = {}
for i = 2, #items, 2 do
    if string.find(items[i], ARGV.text, 1, true) then
        found[#found + 1], found[#found + 2] = items[i - 1], items[i]
    end
end
return {now_ms, keep_ms, keep_bytes, since_ms, next_number, found}
