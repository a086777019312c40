-- failed_first: when the oldest or the newest failed job failed. Changes nothing.
-- QUEUE: failed
-- ARGV: is_newest:int
-- Returns {the time in ms, that job's score}, without the score if there is none.

local index = ARGV.is_newest == '1' and -1 or 0
return {math.floor(server_time() * 1000),
    redis.call('ZRANGE', KEYS.failed, index, index, 'WITHSCORES')[2]}
