-- Whether Redis is over its maxmemory. Call it before the script's first write: only then is a
-- command that may add data refused. This one adds none. `key` must be a string, or absent.
local function is_redis_full(key)
    local reply = redis.pcall('SETRANGE', key, 0, '')
    return type(reply) == 'table' and string.find(reply.err, 'OOM ', 1, true) ~= nil
end

local BRIEF_BYTES, DROPPED = 100, '[dropped: Redis was full]\n'

-- What a full Redis keeps of a flow's result. A failure's starts with three lines: the job's id,
-- what job it is, and the cause.
local function brief_result(text, is_done)
    if #text <= BRIEF_BYTES + #DROPPED then
        return text
    end
    local head, cause = string.match(text, '^([^\n]*\n[^\n]*\n)([^\n]*)')
    if is_done or not head then
        return DROPPED
    end
    return head .. string.sub(cause, 1, BRIEF_BYTES) .. '\n' .. DROPPED
end
