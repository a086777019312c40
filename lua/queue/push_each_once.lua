-- push_each_once: like push_once, for ready jobs that are not unique and have a receipt each.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches, control
-- ARGV: receipt_ms:int
-- Then come a receipt's key and a payload for each job.
-- Returns the receipts, one after another.

local receipts, new_keys, new_jobs, lines = {}, {}, {}, {}

-- A request and its repeat may both be in this call.
for i = 1, #ARGV - FIXED_ARGS do
    local key, payload = KEYS[FIXED_KEYS + i], ARGV[FIXED_ARGS + i]
    receipts[key] = receipts[key] or redis.call('GET', key)
    if not receipts[key] then
        receipts[key] = step_id(payload) .. '\n'
        new_keys[#new_keys + 1], new_jobs[#new_jobs + 1] = key, payload
    end
    lines[i] = receipts[key]
end

local function finish()
    for _, key in ipairs(new_keys) do
        redis.call('SET', key, receipts[key], 'PX', ARGV.receipt_ms)
    end
    return table.concat(lines)
end

if not new_jobs[1] or admit_if_only_kept(new_jobs, 1) then
    return finish()
end
--#link
admit('', new_jobs, 1)
return finish()
