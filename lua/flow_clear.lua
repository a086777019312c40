-- flow_clear: one step in dropping what has expired of a queue's flows. While the queue is empty,
-- it also ends those whose jobs left without a word.
-- KEYS: delayed, ready, reserved, notify, flows, expiries, batches
-- ARGV: 1, and a cursor that starts as '0'
-- Returns {1 and the cursor to go on from, or 0 and 0 at the end}.

--#include clock
--#include memory
--#include batch_silence
--#include flow_lose

local ready, notify = KEYS[2], KEYS[4]

local function end_orphan(field, kind, id)
    if kind == 'u' then
        write_field(field, false)
    elseif kind == 'r' then
        lose_result(id)
    elseif kind == 'b' and read_batch(id) and pending_in(read_batch(id)) > 0 then
        silence_batch(lose_jobs_of(id))
    end
end

open_flows(5, server_time())
local is_empty = redis.call('EXISTS', unpack(KEYS, 1, 3)) == 0
local cursor, page = unpack(redis.call('ZSCAN', flows.expiries, ARGV[2], 'COUNT', 200))
for i = 1, #page, 2 do
    if tonumber(page[i + 1]) <= flows.now then
        write_field(page[i], false)
    elseif is_empty then
        end_orphan(page[i], string.match(page[i], '^(%a):(.*)'))
    end
end
pass_memory_limit(notify)
save_flows(ready, notify)
return {cursor == '0' and 0 or 1, cursor}
