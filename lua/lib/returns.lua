--#include front

-- Jobs that are handed back go to the front of the ready list, in the order in which they left it,
-- although they come one at a time. So each names the one that it must follow.
local MOST_PASSED = 1000
local new_front, replaced_count = {}, 0 -- what takes the place of the list's first jobs
local old_front

local function index_in(jobs, job, first)
    for i = first, #jobs do
        if jobs[i] == job then
            return i
        end
    end
end

-- 0 if the job is not near the front, as when a worker has taken it again.
local function place_of(ready, job)
    local place = index_in(new_front, job, 1)
    if place then
        return place
    end
    old_front = old_front or read_front('LRANGE', ready, MOST_PASSED)
    local old_place = index_in(old_front, job, replaced_count + 1)
    if not old_place then
        return 0
    end
    for i = replaced_count + 1, old_place do
        new_front[#new_front + 1] = old_front[i]
    end
    replaced_count = old_place
    return #new_front
end

-- Takes effect in save_returns. `predecessor` is a payload, or ''.
local function return_job(ready, payload, predecessor)
    local place = predecessor ~= '' and place_of(ready, predecessor) or 0
    table.insert(new_front, place + 1, payload)
end

local function save_returns(ready)
    if replaced_count > 0 then
        redis.call('LTRIM', ready, replaced_count, -1)
    end
    for i = #new_front, 1, -1 do
        redis.call('LPUSH', ready, new_front[i])
    end
end
