-- late_settle: a job that is waiting or failed becomes done, as an attempt given up for lost was.
-- KEYS: ready, notify, delayed, witness, failed, records, flows, expiries, batches, steps, claims,
--       history
-- ARGV: place, where and payload as late_find gave them, '1' to respect a claim on its record,
--       id, flow, result, next payload of its chain
-- The place may also be 'application', whose own store has given up the job's record.
-- Returns 0 if the job has moved on, 1 if it is done, 2 if its record is being handed over.

--#include clock
--#include memory
--#include record_read
--#include record_remove
--#include flow_parse
--#include revive
--#include chain
--#include full

local ready, notify, delayed, witness, failed, records = unpack(KEYS, 1, 6)
local steps, claims, history = unpack(KEYS, 10, 12)
local place, where, payload, respects_claim, id, flow, result, next_payload = unpack(ARGV)
local MOVED, DONE, CLAIMED = 0, 1, 2

local now = server_time()
local is_full = is_redis_full(witness)
pass_memory_limit(notify)

local function remove_record()
    if read_record(failed, records, where, 'payload') ~= payload then
        return MOVED
    end
    if respects_claim == '1' and redis.call('HEXISTS', claims, where) == 1 then
        return CLAIMED
    end
    remove_records(failed, records, claims, {where})
    return DONE
end

local function remove_waiting()
    local removed
    if place == 'ready' then
        -- LREM walks the list, so it starts from the nearer end.
        local is_near_front = tonumber(where) < redis.call('LLEN', ready) / 2
        removed = redis.call('LREM', ready, is_near_front and 1 or -1, payload)
    else
        removed = redis.call('ZREM', delayed, payload)
    end
    if removed == 0 then
        return MOVED
    end
    redis.call('DEL', history)
    if redis.call('EXISTS', ready, delayed) == 0 then
        redis.call('DEL', notify)
    end
    return DONE
end

local is_waiting = place == 'ready' or place == 'delayed'
local outcome = is_waiting and remove_waiting() or place == 'failed' and remove_record() or DONE
if outcome == DONE and flow ~= '' then
    open_flows(7, now)
    if not is_waiting then
        revive_flow(parse_flow(flow), id)
    end
    wake(notify, end_and_go_on(ready, steps, parse_flow(flow), id, 'done',
        is_full and brief_result(result, true) or result, next_payload))
    save_flows(ready, notify)
end
return outcome
