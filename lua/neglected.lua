-- neglected: the reservations in a holder's name that nobody renews. Changes nothing.
-- KEYS: reserved, witness
-- ARGV: holder, confirmed serial, ms
-- Returns the reserved payloads that name the holder, among the first whose lease ends within `ms`.

--#include clock
--#include witness
--#include front

local reserved, found = KEYS[1], {}

read_witness(KEYS[2], ARGV[2])
local count = redis.call('ZCOUNT', reserved, '-inf', server_time() + ARGV[3] / 1000)
for _, payload in ipairs(read_front('ZRANGE', reserved, math.min(count, 2000))) do
    if string.find(payload, ARGV[1], 1, true) then
        found[#found + 1] = payload
    end
end
return found
