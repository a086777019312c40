-- unrenewed_search: the reservations in an owner's name that nobody renews. Changes nothing.
-- QUEUE: reserved, last_serial, renewals
-- ARGV: owner, confirmed_serial:int, within_ms:int
-- Returns the payloads that name the owner, among the first whose lease ends within that time.

local reserved, found = KEYS.reserved, {}

read_last_serial(KEYS.last_serial, ARGV.confirmed_serial)
local cutoff = server_time() + ARGV.within_ms / 1000
for _, lease in ipairs(redis.call('ZRANGEBYSCORE', KEYS.renewals, 0, cutoff, 'LIMIT', 0, 2000)) do
    local payload = bytes_left > 0 and string.find(lease, ARGV.owner, 1, true)
        and read_far_job(reserved, KEYS.renewals, lease)
    if payload then
        found[#found + 1], bytes_left = payload, bytes_left - #payload
    end
end

local count = redis.call('ZCOUNT', reserved, '-inf', cutoff)
for _, payload in ipairs(read_front('ZRANGE', reserved, math.min(count, 2000))) do
    if string.find(payload, ARGV.owner, 1, true) then
        found[#found + 1] = payload
    end
end
return found
