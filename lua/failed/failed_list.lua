-- failed_list: a page of the failed store. Changes nothing.
-- QUEUE: failed, records
-- ARGV: offset:int, count:int, is_newest_first:int
-- `count` is 1000 at most.
-- Returns {the time in ms, {id, score...}, {summary...}}.

local now_ms = math.floor(server_time() * 1000)
local page = redis.call(ARGV.is_newest_first == '1' and 'ZREVRANGE' or 'ZRANGE', KEYS.failed,
    ARGV.offset, ARGV.offset + ARGV.count - 1, 'WITHSCORES')
local summaries = {}
for i = 1, #page / 2 do
    summaries[i] = read_record(KEYS.failed, KEYS.records, page[2 * i - 1], 'summary')
end
return {now_ms, page, summaries}
