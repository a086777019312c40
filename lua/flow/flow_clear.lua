-- flow_clear: one step in dropping what has expired of a queue's flows. While the queue is empty,
-- it also ends those whose jobs left unreported.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches
-- ARGV: place:int, cursor
-- It is called like a scan, with a cursor that starts as '0', and ignores `place`.
-- Returns {1 and the cursor to go on from, or 0 and 0 at the end}.

local function end_orphan(field, kind, id)
    if kind == 'u' or kind == 'd' or kind == 'x' then
        write_field(field, false)
    elseif kind == 'r' then
        lose_result(id)
    elseif kind == 'b' and read_batch(id) and pending_in(read_batch(id)) > 0 then
        cancel_without_callbacks(lose_jobs_of(id))
    end
end

open_flows(server_time())
local is_empty = count_unfinished_jobs() == 0
local cursor, page = unpack(redis.call('ZSCAN', KEYS.expiries, ARGV.cursor, 'COUNT', 200))
for i = 1, #page, 2 do
    if tonumber(page[i + 1]) <= flows.now then
        write_field(page[i], false)
    elseif is_empty then
        end_orphan(page[i], string.match(page[i], '^(%a):(.*)'))
    end
end
pass_memory_limit(KEYS.notify)
save_flows()
return {cursor == '0' and 0 or 1, cursor}
