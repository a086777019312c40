-- commands_denied: which commands this user cannot run, or this server does not have.
-- KEYS: scratch
-- The scratch key is gone a moment later. Any further keys only have to be permitted. The arguments
-- are the commands to try.
-- Returns their names.

local scratch = KEYS.scratch
local arguments = {scratch, '1', '1', '1', '1'}

local function has(failure, text)
    return string.find(failure, text, 1, true)
end

-- Redis counts arguments before it checks permission. On a string, most commands then do nothing.
local function is_denied(command)
    for count = 0, #arguments do
        redis.pcall('SET', scratch, '1', 'PX', 1)
        local reply = redis.pcall(command, unpack(arguments, 1, count))
        local failure = type(reply) == 'table' and reply.err or ''
        if not has(failure, 'rong number of arg') then
            return has(failure, 'permission') or has(failure, "can't run") or has(failure, 'nknown')
        end
    end
end

pcall(server_time)
if is_denied('SET') then
    return {'SET'}
end
redis.call('SET', scratch, '1', 'PX', 1)

local denied = {}
for _, command in ipairs(ARGV) do
    if is_denied(command) then
        denied[#denied + 1] = command
    end
end
redis.pcall('SET', scratch, '1', 'PX', 1)
return denied
