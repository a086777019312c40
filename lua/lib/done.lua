-- A queue's done jobs, in chunks that proto/done_chunk.h describes. The list has the newest chunk
-- first, as two items: a header, then the text. So trimming never loads a text. The header is
--   NUMBER START END WRITTEN FIRST WORKER
-- NUMBER counts the chunks, and START and END the memory that all up to this one have taken.
-- WRITTEN is when the chunk came, and FIRST when its first job ended, in Unix ms.

local DEFAULT_KEEP_MS, DEFAULT_KEEP_BYTES = DAY_MS, 4 * 1024 * 1024
local MAX_FREED_BYTES = 8 * 1024 * 1024 -- in one call

-- How long, and in how many bytes, done jobs are kept. Either is 0 if none are.
local function read_retention()
    local kept = redis.call('HMGET', KEYS.retention, 'ms', 'bytes')
    return tonumber(kept[1]) or DEFAULT_KEEP_MS, tonumber(kept[2]) or DEFAULT_KEEP_BYTES
end

-- Each is a string, and '-1' leaves it as it is. A default is not stored, so that the key can go.
local function write_retention(keep_ms, keep_bytes)
    local function set(field, value, default)
        if tonumber(value) == default then
            redis.call('HDEL', KEYS.retention, field)
        elseif value ~= '-1' then
            redis.call('HSET', KEYS.retention, field, value)
        end
    end
    set('ms', keep_ms, DEFAULT_KEEP_MS)
    set('bytes', keep_bytes, DEFAULT_KEEP_BYTES)
end

local function count_chunks()
    return math.floor(redis.call('LLEN', KEYS.done) / 2)
end

-- The newest chunk has the index 0.
local function chunk_header(index)
    local number, start, stop, written, first =
        string.match(redis.call('LINDEX', KEYS.done, 2 * index), '^(%d+) (%d+) (%d+) (%d+) (%d+)')
    return {
        number = tonumber(number), start = tonumber(start), stop = tonumber(stop),
        written = tonumber(written), first = tonumber(first),
    }
end

-- How many of the newest `count` chunks pass a test that none passes after a newer one has failed.
local function count_passing(count, passes)
    if count == 0 or passes(chunk_header(count - 1)) then
        return count
    end
    local low, high = 0, count - 1
    while low < high do
        local middle = math.floor((low + high) / 2)
        if passes(chunk_header(middle)) then
            low = middle + 1
        else
            high = middle
        end
    end
    return low
end

-- Drops the chunks that are too old or do not fit. Returns whether it has left some of them.
local function trim_chunks(now_ms, keep_ms, keep_bytes)
    local count = count_chunks()
    if count == 0 then
        return false
    end
    local newest, oldest = chunk_header(0), chunk_header(count - 1)
    local function is_wanted(chunk)
        return chunk.written > now_ms - keep_ms and newest.stop - chunk.start <= keep_bytes
    end
    local kept = count_passing(count, function(chunk)
        return is_wanted(chunk) or chunk.start - oldest.start > MAX_FREED_BYTES
    end)
    if kept == 0 then
        redis.call('DEL', KEYS.done)
        return false
    end
    redis.call('LTRIM', KEYS.done, 0, 2 * kept - 1)
    redis.call('PEXPIRE', KEYS.done, math.max(newest.written + keep_ms - now_ms, 60 * 1000))
    return not is_wanted(chunk_header(kept - 1))
end
