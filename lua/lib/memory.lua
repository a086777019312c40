-- How scripts keep working when Redis is over its maxmemory.

-- A full Redis refuses a script whose first write may add data, and allows all that follows any
-- other write. This one changes nothing, so workers can drain a full server and still add a job
-- to its new place before they take it from the old.
local function pass_memory_limit(notify)
    redis.call('LTRIM', notify, 0, -1)
end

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

-- How many bytes Redis can take before it is nine tenths full; negative if it is past that.
local function spare_memory()
    local info = redis.pcall('INFO', 'memory')
    local limit = type(info) == 'string' and tonumber(string.match(info, '\nmaxmemory:(%d+)')) or 0
    return limit > 0 and 0.9 * limit - string.match(info, '\nused_memory:(%d+)') or math.huge
end
