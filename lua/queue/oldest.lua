-- oldest: the jobs that have waited longest for a worker. Changes nothing.
-- QUEUE: ready, delayed
-- Returns {the time in ms, the first ready payload or '', ms since a delayed job fell due or -1}.

local now = server_time()
local due = redis.call('ZRANGEBYSCORE', KEYS.delayed, '(0', now, 'WITHSCORES', 'LIMIT', 0, 1)[2]
return {
    math.floor(now * 1000),
    redis.call('LINDEX', KEYS.ready, 0) or '',
    due and math.floor((now - due) * 1000) or -1,
}
