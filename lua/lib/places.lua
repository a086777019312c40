-- The places where an unfinished job can be, and how to read them without blocking Redis for long.

-- The queue of a script that works on only one.
local this_queue = {
    ready = KEYS.ready, notify = KEYS.notify, delayed = KEYS.delayed, reserved = KEYS.reserved,
}

-- `name` is the member of a queue that has the place's key. `moving` reads the jobs that were
-- the last to move, or are the next.
local PLACES = {
    [PLACE_DELAYED] = {name = 'delayed', count = 'ZCARD', range = 'ZRANGE', moving = 'ZREVRANGE'},
    [PLACE_READY] = {name = 'ready', count = 'LLEN', range = 'LRANGE', moving = 'LRANGE'},
    [PLACE_RESERVED] = {name = 'reserved', count = 'ZCARD', range = 'ZRANGE', moving = 'ZRANGE'},
}

local function place_key(place)
    return this_queue[PLACES[place].name]
end

local function count_jobs(place)
    return redis.call(PLACES[place].count, place_key(place))
end

local function count_unfinished_jobs()
    local count = 0
    for place in ipairs(PLACES) do
        count = count + count_jobs(place)
    end
    return count
end

-- In a queue with groups, ready jobs are parked in the delayed set at finite scores from this one
-- on: see group_store.lua.
local PARKED_SCORE = 2 ^ PARKED_SCORE_BITS

local function count_parked(delayed)
    return redis.call('ZCOUNT', delayed, PARKED_SCORE, '(+inf')
end

-- DIGITS[n + 1] is n as text. Formatting a number costs as much as patching a job.
local DIGITS = {'0', '1', '2', '3', '4', '5', '6', '7', '8', '9'}

local bytes_left = 1024 * 1024 -- for the whole script

-- The first `count` items of a list (LRANGE) or sorted set (ZRANGE), or fewer once the script has
-- read its share of bytes. Sizes are unknown until read, so it steps by the last size seen.
local function read_front(command, key, count)
    local items = count > 0 and bytes_left > 0 and redis.call(command, key, '0', '0') or {}
    local found, chunk = #items, items
    while chunk[1] do
        local bytes = 0
        for i = 1, #chunk do
            bytes = bytes + #chunk[i]
        end
        bytes_left = bytes_left - bytes
        if found == count or bytes_left <= 0 then
            break
        end

        local step = math.min(64, math.ceil(bytes_left * #chunk / (bytes + 1)))
        local stop = math.min(found + step, count)
        chunk = redis.call(command, key, DIGITS[found + 1] or found, DIGITS[stop] or stop - 1)
        for i = 1, #chunk do
            items[found + i] = chunk[i]
        end
        found = found + #chunk
    end
    return items
end

-- The ready list is read from its back to its front, and its cursor counts the jobs yet to see.
-- So neither a producer nor a worker can hide a job or keep the scan from ending. Only jobs that
-- return to the front push others back, by no more than the list has grown. The scan goes back by
-- that much, but by at most half of its last step, so that it always advances.
local function resume_list(cursor, length)
    local unseen, old_length, leeway = string.match(cursor, '^(%d+) (%d+) (%d+)$')
    if not unseen then
        return length
    end
    return math.min(length, unseen + math.max(0, math.min(length - old_length, tonumber(leeway))))
end

-- From here a scan sees only the front of the ready list, and has half of its step left after it.
local FRONT_CURSOR = '500 0 0'

-- Passes a queue's jobs to `visit` with their place, and a ready one with its index. It goes in
-- the order that jobs move, so it can miss only one that goes back from reserved meanwhile.
-- Parked jobs come after the ready list, with PLACE_DELAYED; a `scope` may narrow them to its
-- `lowest` and `highest` score, and make a step a `fraction` of the usual for a slow `visit`.
-- A scan starts at PLACE_DELAYED and cursor '0'.
-- Returns the place and cursor to go on from, or nil if it has seen them all.
local function scan_queue(place, cursor, visit, scope)
    scope = scope or {lowest = PARKED_SCORE, highest = '(+inf', fraction = 1}
    local jobs_left, room, step = 1100 * scope.fraction, 1024 * 1024 * scope.fraction, 1
    local lowest, highest = scope.lowest, scope.highest

    local function count(job, job_place, index)
        jobs_left, room = jobs_left - 1, room - #job
        if job_place then
            visit(job, job_place, index)
        end
    end

    local function may_go_on()
        step = math.min(2 * step, 64)
        return jobs_left >= 0 and room >= 0
    end

    local function read_list()
        local length = redis.call('LLEN', this_queue.ready)
        local start = resume_list(cursor, length)
        local unseen = start
        while unseen > 0 do
            local first = math.max(0, unseen - step)
            for i, job in ipairs(redis.call('LRANGE', this_queue.ready, first, unseen - 1)) do
                count(job, PLACE_READY, first + i - 1)
            end
            unseen = first
            if not may_go_on() then
                break
            end
        end
        return unseen == 0 and '>'
            or string.format('%d %d %d', unseen, length, math.floor((start - unseen) / 2))
    end

    -- Its cursor is '>' and the last score seen, if any.
    local function read_parked()
        local from = cursor == '>' and lowest or '(' .. string.sub(cursor, 2)
        local page = redis.call('ZRANGEBYSCORE', this_queue.delayed, from, highest, 'WITHSCORES',
            'LIMIT', 0, step)
        for i = 1, #page, 2 do
            count(page[i], PLACE_DELAYED)
        end
        return #page == 2 * step and '>' .. page[#page] or '0'
    end

    local function read_set()
        local key = place_key(place)
        if place == PLACE_DELAYED and cursor == '0' and count_parked(key) == count_jobs(place) then
            return '0'
        end
        local page = redis.call('ZSCAN', key, cursor, 'COUNT', step)
        for i = 1, #page[2], 2 do
            local score = place == PLACE_DELAYED and tonumber(page[2][i + 1]) or 0
            count(page[2][i], (score < PARKED_SCORE or score == math.huge) and place)
        end
        return page[1]
    end

    repeat
        cursor = place ~= PLACE_READY and read_set()
            or string.sub(cursor, 1, 1) == '>' and read_parked() or read_list()
        place = cursor == '0' and place + 1 or place
    until place > PLACE_RESERVED or not may_go_on()
    if place <= PLACE_RESERVED then
        return place, cursor
    end
end

-- Like scan_queue, for the jobs that run now or next. A job that is retried again and again is
-- among them at any one moment, though it may slip past a scan of many steps each time.
local function visit_moving(visit)
    for place = #PLACES, 1, -1 do
        local count = math.min(count_jobs(place), 300)
        for i, job in ipairs(read_front(PLACES[place].moving, place_key(place), count)) do
            visit(job, place, place == PLACE_READY and i - 1 or nil)
        end
    end
end
