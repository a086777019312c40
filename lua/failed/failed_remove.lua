-- failed_remove: failed jobs are forgotten, or become ready again.
-- QUEUE: failed, records, ready, notify, delayed, reserved, flows, expiries, batches, failed_export
-- ARGV: is_retry:int
-- Then come an id, a time and, for a retry, a payload for each of up to 1000 jobs.
-- A job is left alone unless it failed in that millisecond, or the time is 0.
-- Returns the number of records that were still there.

local failed, records = KEYS.failed, KEYS.records
local is_retry = ARGV.is_retry == '1'
open_flows(server_time())

local ids, payloads, is_listed, count = {}, {}, {}, 0
for i = FIXED_ARGS + 1, #ARGV, is_retry and 3 or 2 do
    local id, time_ms = ARGV[i], ARGV[i + 1]
    local score = redis.call('ZSCORE', failed, id)
    local gap = score and (time_ms == '0' and 0 or score * 1000 - time_ms)
    if gap and gap >= 0 and gap < 1 and not is_listed[id] then
        count = count + 1
        ids[count], payloads[count], is_listed[id] = id, is_retry and ARGV[i + 2], true
    end
end
if count == 0 then
    return 0
end

if is_retry then
    make_ready(this_queue, payloads)
end
local removed = remove_records(failed, records, KEYS.failed_export, ids)
if is_retry then
    for i = 1, count do
        local flow, id = read_flow(payloads[i])
        if flow then
            undo_failure(flow, id)
        end
    end
    wake(KEYS.notify, removed)
    save_flows()
end
return removed
