-- failed_remove: failed jobs are forgotten, or become ready again.
-- QUEUE: failed, records, ready, notify, delayed, reserved, flows, expiries, batches, failed_export
-- ARGV: is_retry:int
-- Then comes an id for each job to forget, or an id and a payload for each to retry. There are 1000
-- jobs at most.
-- Returns the number of records that were still there.

local failed, records = KEYS.failed, KEYS.records
local is_retry = ARGV.is_retry == '1'
open_flows(server_time())

local ids, payloads, is_listed = {}, {}, {}
for i = FIXED_ARGS + 1, #ARGV, is_retry and 2 or 1 do
    local id = ARGV[i]
    if not is_retry or not is_listed[id] and redis.call('ZSCORE', failed, id) then
        local count = #ids + 1
        ids[count], payloads[count], is_listed[id] = id, is_retry and ARGV[i + 1], true
    end
end
if #ids == 0 then
    return 0
end

if is_retry then
    make_ready(this_queue, payloads)
end
local removed = remove_records(failed, records, KEYS.failed_export, ids)
if is_retry then
    for _, payload in ipairs(payloads) do
        local flow, id = read_flow(payload)
        if flow then
            undo_failure(flow, id)
        end
    end
    wake(KEYS.notify, removed)
    save_flows()
end
return removed
