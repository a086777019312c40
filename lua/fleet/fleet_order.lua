-- fleet_order: the fleet's orders get a new serial, and one of them changes.
-- KEYS: orders
-- ARGV: order
-- `order` is 'down', 'up', 'restart', 'recheck', or 'report' for no change. A serial is the time in
-- ms, so that serials go on rising after the key has expired or was lost.
-- Returns the serial.

local orders, order = KEYS.orders, ARGV.order
local KEPT_SECONDS = 86400

local now_ms = math.floor(server_time() * 1000)
local serial = math.max(now_ms, (tonumber(redis.call('HGET', orders, 'serial')) or 0) + 1)
local digits = string.format('%.0f', serial)

-- A removal first, which a full Redis allows, and then all that follows.
redis.call('HDEL', orders, order == 'up' and 'down' or order)
redis.call('HSET', orders, 'serial', digits)
if order ~= 'up' and order ~= 'report' then
    redis.call('HSET', orders, order, digits)
end
if redis.call('HEXISTS', orders, 'down') == 1 then
    redis.call('PERSIST', orders)
else
    redis.call('EXPIRE', orders, KEPT_SECONDS)
end
return serial
