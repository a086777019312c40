-- results_move: results that are kept for a set time move to their own keys. Safe to repeat.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches
-- Then comes a key for each job that has ended: the results of it, or of its chain or batch.
-- Returns 1.

-- Two for each job, to catch up with any that a worker left behind as it died.
local function move_from_batch(id, batch, key)
    local moved = math.max(batch.moved, batch.heard)
    for number = moved + 1, math.min(moved + 2, batch.told) do
        local field = 'o:' .. id .. ':' .. number
        move_result(field, key, field_expiry(field))
        change_batch(id).moved = number
    end
end

open_flows(server_time())
pass_memory_limit(KEYS.notify)
for i = FIXED_KEYS + 1, #KEYS do
    local id = string.match(KEYS[i], '^.*:results:(.*)$')
    local batch = read_batch(id)
    local keep, ending = parse_result(read_field('r:' .. id))
    if batch and batch.moved and (batch.keep or 0) > 0 then
        move_from_batch(id, batch, KEYS[i])
    elseif keep and keep > 0 and ending ~= 'pending' then
        move_result('r:' .. id, KEYS[i], field_expiry('r:' .. id))
    end
end
save_flows()
return 1
