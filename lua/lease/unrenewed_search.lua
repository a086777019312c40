-- unrenewed_search: the reservations in an owner's name that nobody renews. Changes nothing.
-- QUEUE: reserved, last_serial
-- ARGV: owner, confirmed_serial:int, within_ms:int
-- Returns the payloads that name the owner, among the first whose lease ends within that time.

local reserved, found = KEYS.reserved, {}

read_last_serial(KEYS.last_serial, ARGV.confirmed_serial)
local count = redis.call('ZCOUNT', reserved, '-inf', server_time() + ARGV.within_ms / 1000)
for _, payload in ipairs(read_front('ZRANGE', reserved, math.min(count, 2000))) do
    if string.find(payload, ARGV.owner, 1, true) then
        found[#found + 1] = payload
    end
end
return found
