-- group_scores: where a group's jobs are parked in the delayed set. Changes nothing.
-- QUEUE: groups
-- ARGV: name
-- Returns {the lowest score, the highest}, or {} if it has no jobs parked.

local range = decode_group(ARGV.name, redis.call('HGET', KEYS.groups, ARGV.name)).range
if not range then
    return {}
end
local lowest, highest = range_bounds(range)
return {string.format('%.17g', lowest), string.format('%.17g', highest)}
