-- spelling: which spellings of a queue are in use (see proto/keys.h). Changes nothing.
-- KEYS: ready, delayed, served, of one spelling; the same of the other
-- Returns 1 if only the other has jobs or a worker.

local is_used = redis.call('EXISTS', KEYS[1], KEYS[2], KEYS[3]) > 0
return not is_used and redis.call('EXISTS', KEYS[4], KEYS[5], KEYS[6]) > 0 and 1 or 0
