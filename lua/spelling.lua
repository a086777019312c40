-- spelling: which spellings of a queue are in use (see proto/keys.h). Changes nothing.
-- KEYS: ready, delayed, served, of one spelling; the same of the other
-- Returns 1 if only the other has jobs or a worker.

-- The markers of gather.lua are no jobs.
local function is_used(ready, delayed, served)
    return redis.call('EXISTS', ready, served) + redis.call('ZCOUNT', delayed, '-inf', '(+inf') > 0
end

return not is_used(unpack(KEYS, 1, 3)) and is_used(unpack(KEYS, 4, 6)) and 1 or 0
