-- The flows' hash lasts as long as its last field, and only a later script can free an earlier
-- one. So a result with a set life moves on to a key of its job or batch, which Redis frees on
-- time by itself. That key is a hash too, with the same fields.

--#include flow_changes

local function move_result(field, key, expiry)
    local value = read_field(field)
    if value and expiry > flows.now then
        redis.call('HSET', key, field, value)
        redis.call('PEXPIREAT', key, expiry)
    end
    write_field(field, false)
end
