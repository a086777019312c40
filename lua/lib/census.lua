--#include places

-- The ready list is read from its back to its front, and its cursor counts the jobs yet to see.
-- So neither a producer nor a worker can hide a job or hold the census up. Only jobs that return
-- to the front push others back, by no more than the list has grown. The census allows for that
-- with up to half of its last step, which keeps it going.
local function resume_list(cursor, length)
    local unseen, old_length, leeway = string.match(cursor, '^(%d+) (%d+) (%d+)$')
    if not unseen then
        return length
    end
    return math.min(length, unseen + math.max(0, math.min(length - old_length, tonumber(leeway))))
end

-- Passes a queue's jobs to `visit` with their place, and a ready one with its index. It goes in
-- the order that jobs move, so it can miss only one that goes back from reserved meanwhile.
-- `places` are the keys of the three places, and a census starts at DELAYED and cursor '0'.
-- Returns the place and cursor to go on from, or nil if it has seen them all.
local function take_census(places, place, cursor, visit)
    local jobs_left, room, step = 1100, 1024 * 1024, 1

    local function count(job, index)
        jobs_left, room = jobs_left - 1, room - #job
        visit(job, place, index)
    end

    local function may_go_on()
        step = math.min(2 * step, 64)
        return jobs_left >= 0 and room >= 0
    end

    local function read_list()
        local length = redis.call('LLEN', places[READY])
        local start = resume_list(cursor, length)
        local unseen = start
        while unseen > 0 do
            local first = math.max(0, unseen - step)
            for i, job in ipairs(redis.call('LRANGE', places[READY], first, unseen - 1)) do
                count(job, first + i - 1)
            end
            unseen = first
            if not may_go_on() then
                break
            end
        end
        return unseen == 0 and '0'
            or string.format('%d %d %d', unseen, length, math.floor((start - unseen) / 2))
    end

    local function read_set()
        local page = redis.call('ZSCAN', places[place], cursor, 'COUNT', step)
        for i = 1, #page[2], 2 do
            count(page[2][i])
        end
        return page[1]
    end

    local readers = {[DELAYED] = read_set, [READY] = read_list, [RESERVED] = read_set}
    repeat
        cursor = readers[place]()
        place = cursor == '0' and place + 1 or place
    until place > RESERVED or not may_go_on()
    if place <= RESERVED then
        return place, cursor
    end
end
