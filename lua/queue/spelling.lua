-- spelling: which spellings of a queue are in use (see proto/keys.h). Changes nothing.
-- KEYS: ready, delayed, served, other_ready, other_delayed, other_served
-- Returns 1 if only the other has jobs or a worker.

-- The markers of spelling_merge.lua are no jobs.
local function is_used(ready, delayed, served)
    return redis.call('EXISTS', ready, served) + redis.call('ZCOUNT', delayed, '-inf', '(+inf') > 0
end

return not is_used(KEYS.ready, KEYS.delayed, KEYS.served)
    and is_used(KEYS.other_ready, KEYS.other_delayed, KEYS.other_served) and 1 or 0
