-- failed_remove: failed jobs are forgotten, or become ready again.
-- KEYS: failed, records, ready, notify, flows, expiries, batches, claims (see handover.lua)
-- ARGV: '0', then an id for each job to forget; or '1', then an id and a payload for each to
--       retry. There are 1000 jobs at most.
-- Returns the number of records that were still there.

--#include clock
--#include wake
--#include record_remove
--#include flow_of
--#include revive

local failed, records, ready, notify = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local is_retry = ARGV[1] == '1'
open_flows(5, server_time())

local ids, payloads, is_listed = {}, {}, {}
for i = 2, #ARGV, is_retry and 2 or 1 do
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
    redis.call('RPUSH', ready, unpack(payloads))
end
local removed = remove_records(failed, records, KEYS[8], ids)
if is_retry then
    for _, payload in ipairs(payloads) do
        local flow, id = flow_of(payload)
        if flow then
            revive_flow(flow, id)
        end
    end
    wake(notify, removed)
    save_flows(ready, notify)
end
return removed
