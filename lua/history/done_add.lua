-- done_add: adds chunks of done jobs, and drops the oldest. They give way as Redis fills up.
-- KEYS: done, retention
-- REPEATED: time_ms:int, text
-- Each chunk comes with the time at which its first job ended, by the worker's clock. The last
-- pair is no chunk, but the time of sending and the worker's name.
-- Returns 1, or 0 if the queue keeps no done jobs.

local sender = repeated_args(REPEATS)

-- With its header, and what the allocator rounds up.
local function memory_for(text)
    return math.ceil((#text + #sender.text + 80) * 1.125)
end

local now_ms = math.floor(server_time() * 1000)
local keep_ms, keep_bytes = read_retention()
local is_on = keep_ms > 0 and keep_bytes > 0

local count, last, size = count_chunks(), {number = 0, stop = 0, written = 0}, 0
if count > 0 then
    last = chunk_header(0)
    size = last.stop - chunk_header(count - 1).start
end
local spare = spare_memory()
local room = is_on and math.min(keep_bytes, size + spare) or 0
if spare < 0 then
    pass_memory_limit(KEYS.done) -- it drops more than it adds
end

local items, start, written = {}, last.stop, math.max(now_ms, last.written)
for i = 1, REPEATS - 1 do
    local chunk = repeated_args(i)
    local stop = start + memory_for(chunk.text)
    items[2 * i - 1] = chunk.text
    items[2 * i] = string.format('%.0f %.0f %.0f %.0f %.0f %s', last.number + i, start, stop,
        written, now_ms - (sender.time_ms - chunk.time_ms), sender.text)
    start = stop
end

-- Where INFO is denied, a refusal is the only sign of a full Redis.
if room > 0 and type(redis.pcall('LPUSH', KEYS.done, unpack(items))) == 'table' then
    room = 0
end
trim_chunks(now_ms, keep_ms, room)
return is_on and 1 or 0
