-- late_settle: a waiting or failed job becomes done, because an attempt taken for lost succeeded.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches, last_serial, failed, records,
--        steps, failed_export
-- KEYS: attempts
-- ARGV: place, where, payload, respects_claim:int, id, flow, result, next_payload
-- The first three arguments are as late_find gave them. The place may also be 'application', whose
-- own store has given up the job's record.
-- Returns a late_result.

local failed, records, claims = KEYS.failed, KEYS.records, KEYS.failed_export
local place, where, payload = ARGV.place, ARGV.where, ARGV.payload

local now = server_time()
local is_full = is_redis_full(KEYS.last_serial)
pass_memory_limit(KEYS.notify)

local function remove_record()
    if read_record(failed, records, where, 'payload') ~= payload then
        return LATE_MOVED
    end
    if ARGV.respects_claim == '1' and redis.call('HEXISTS', claims, where) == 1 then
        return LATE_CLAIMED
    end
    remove_records(failed, records, claims, {where})
    return LATE_DONE
end

local function remove_waiting()
    local waiting_place = place == 'ready' and PLACE_READY or PLACE_DELAYED
    if remove_job(waiting_place, payload, tonumber(where)) == 0 then
        return LATE_MOVED
    end
    redis.call('DEL', KEYS.attempts)
    if redis.call('EXISTS', KEYS.ready, KEYS.delayed) == 0 then
        redis.call('DEL', KEYS.notify)
    end
    return LATE_DONE
end

local is_waiting = place == 'ready' or place == 'delayed'
local outcome = is_waiting and remove_waiting()
    or place == 'failed' and remove_record() or LATE_DONE
if outcome == LATE_DONE then
    local job = {
        ending = 'done', payload = payload, flow = ARGV.flow ~= '' and parse_flow(ARGV.flow),
        id = ARGV.id, text = is_full and brief_result(ARGV.result, true) or ARGV.result,
    }
    open_flows(now)
    if job.flow and not is_waiting then
        undo_failure(job.flow, job.id)
    end
    wake(KEYS.notify, finish_and_continue(job, ARGV.next_payload))
    save_flows()
end
return outcome
