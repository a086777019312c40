-- failed_list: a page of the failed store. Changes nothing.
-- KEYS: failed, records
-- ARGV: offset, count (1000 at most), '1' for newest first
-- Returns {the time in ms, {id, score...}, {summary...}}.

--#include clock
--#include record_read

local now_ms = math.floor(server_time() * 1000)
local page = redis.call(ARGV[3] == '1' and 'ZREVRANGE' or 'ZRANGE', KEYS[1], ARGV[1],
    ARGV[1] + ARGV[2] - 1, 'WITHSCORES')
local summaries = {}
for i = 1, #page / 2 do
    summaries[i] = read_record(KEYS[1], KEYS[2], page[2 * i - 1], 'summary')
end
return {now_ms, page, summaries}
