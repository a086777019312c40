-- reserve_backlog: reserve, for a caller who expects jobs to spare in its last queue and none in
-- the others. If that is so, and the queue has no pause or limit, it skips most of the work.
-- LIKE: reserve

local offset = #KEYS - FIXED_KEYS -- the last queue's keys follow it

if are_queues_empty(offset, KEYS[offset + KEY_POSITION.control]) then
    local serial_key = KEYS[offset + KEY_POSITION.last_serial]
    local confirmed_serial = ARGV[#ARGV] -- the last queue's last argument
    local jobs = reserve_jobs(offset, confirmed_serial, jobs_wanted)
    if jobs[1] then
        -- Serials only grow. SET would renew the expiry, which is slow and is left to other calls.
        redis.call('SETRANGE', serial_key, '0', ARGV.call_number .. '999')
        return {jobs}
    end
end
--#link
return reserve_from_all()
