-- batch_list: a page of a queue's batches, unfinished ones first, newest first. Changes nothing.
-- QUEUE: flows, expiries, batches
-- ARGV: offset:int, count:int
-- `count` is 1000 at most.
-- Returns a row for each (see batch_row), which is empty if it has expired.

open_flows(server_time())
local rows, last = {}, ARGV.offset + ARGV.count - 1
for i, id in ipairs(redis.call('ZREVRANGE', KEYS.batches, ARGV.offset, last)) do
    rows[i] = field_expiry('b:' .. id) > flows.now and batch_row(id, read_batch(id)) or {}
end
return rows
