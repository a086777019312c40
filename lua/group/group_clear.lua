-- group_clear: one step in deleting a group's delayed, ready and reserved jobs.
-- QUEUE: ready, notify, delayed, reserved, control, groups, flows, expiries, batches
-- ARGV: place:int, cursor, name
-- One step of a scan: see scan_queue. The jobs' flows count them as cancelled.
-- Returns {place and cursor to go on from, or 0 and 0; the number deleted; jobs_with_keys;
-- {place, payload...} for the PHP objects among them}.

local name, by = ARGV.name, redis.call('HGET', KEYS.control, 'by')
if not by then
    return {0, '0', 0, {}, {}}
end
open_flows(server_time())
pass_memory_limit(KEYS.notify)

local read_name, php_objects = group_reader(by), {}
local range = decode_group(name, redis.call('HGET', KEYS.groups, name)).range
local lowest, highest = range_bounds(range or 0)
local place, cursor, deleted = cancel_matching(tonumber(ARGV.place), ARGV.cursor,
    function(job, place)
        if read_name(unmark_twin(job)) ~= name then
            return false
        elseif is_php_object(job) then
            local last = #php_objects
            php_objects[last + 1], php_objects[last + 2] = place, job
        end
        return true, read_flow(job)
    end, {lowest = lowest, highest = highest, fraction = 1 / 4})
save_flows()
return {place or 0, cursor or '0', deleted, jobs_with_keys, php_objects}
