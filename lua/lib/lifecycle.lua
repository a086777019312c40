-- How a job moves. Every job becomes ready in make_ready, and ends in finish_job. The one exception
-- is a plain job that succeeds, which its worker removes with a bare ZREM (see settle.c).

local MAX_TOKENS = 256

-- Wakes up to `count` workers that wait on the list `notify`.
local function wake(notify, count)
    local tokens = {}
    for i = 1, math.min(count, MAX_TOKENS - redis.call('LLEN', notify)) do
        tokens[i] = '1'
    end
    if tokens[1] then
        redis.call('RPUSH', notify, unpack(tokens))
    end
end

-- To be called once jobs have been delayed until `due` or later. If they are now the first in
-- line, the timers of idle workers are set too late.
local function wake_if_first_due(notify, delayed, due)
    if redis.call('ZCOUNT', delayed, '-inf', string.format('(%.17g', due)) == 0 then
        wake(notify, 2)
    end
end

-- Adds jobs[first..] to the back of the ready list, or one by one to its front. The caller wakes
-- workers afterwards, as only it knows how many of the jobs it leaves for them.
local function make_ready(queue, jobs, first, is_to_front)
    redis.call(is_to_front and 'LPUSH' or 'RPUSH', queue.ready, unpack(jobs, first))
end

-- Removes up to `count` copies of a payload from a place, and returns how many there were. For a
-- ready job, `index` is where it was seen: LREM walks the list, so it starts from the nearer end.
local function remove_job(place, payload, index, count)
    if place ~= PLACE_READY then
        return redis.call('ZREM', place_key(place), payload)
    end
    local direction = index < count_jobs(PLACE_READY) / 2 and 1 or -1
    return redis.call('LREM', this_queue.ready, direction * (count or 1), payload)
end

local function drop_tokens_if_none_ready()
    if redis.call('EXISTS', this_queue.ready) == 0 then
        redis.call('DEL', this_queue.notify)
    end
end

-- A job has left its queue for good. It has these members:
--   ending   'done', 'failed' or 'cancelled'
--   payload  its bytes
--   flow     what parse_flow gives, or nil for a plain job
--   id       a cancelled job has it only if it has a flow
--   text     its result, or why it failed
-- Returns whether it has left a result of its own.
local function finish_job(job)
    return job.flow and end_flow(job.flow, job.id, job.ending, job.text)
end

-- Like finish_job, and makes the next job of its chain ready unless `next_payload` is ''.
-- Returns the number of jobs made ready.
local function finish_and_continue(job, next_payload)
    local has_next = job.flow and next_payload ~= ''
    local is_new = has_next and note_step(step_id(next_payload), flows.now / 1000)

    -- A chain that has gone on before may have ended since, and must not be made pending again.
    if is_new or not (has_next and job.ending == 'done' and job.flow.goes_on) then
        finish_job(job)
    end
    if is_new then
        make_ready(this_queue, {next_payload})
    end
    return is_new and 1 or 0
end

-- Finishes a job that has been deleted. `flow` and `id` are what read_flow gives.
local function finish_cancelled(payload, flow, id)
    finish_job({ending = 'cancelled', payload = payload, flow = flow, id = id, text = ''})
end

-- The deleted jobs that may have keys of their own: see core/store/queue/jobs/job_keys.c.
local jobs_with_keys = {}

local function note_if_has_keys(payload)
    if may_have_own_keys(payload) then
        jobs_with_keys[#jobs_with_keys + 1] = payload
    end
end

-- One step of a scan that deletes the jobs for which `match` gives true, and then what read_flow
-- does. Returns what scan_queue does, and the number deleted.
local function cancel_matching(place, cursor, match, scope)
    local DELETED = 'deleted by a scan'
    local deleted, indexes = 0, {}

    place, cursor = scan_queue(place, cursor, function(job, job_place, index)
        local is_match, flow, id = match(job, job_place)
        if not is_match then
            return
        elseif index then
            redis.call('LSET', KEYS.ready, index, DELETED) -- so that one pass of LREM takes all
            indexes[#indexes + 1] = index
        elseif remove_job(job_place, job) == 0 then
            return
        end
        finish_cancelled(job, flow, id)
        note_if_has_keys(job)
        deleted = deleted + 1
    end, scope)

    if indexes[1] then
        remove_job(PLACE_READY, DELETED, indexes[#indexes], #indexes)
        uncount_front(KEYS.control, indexes)
    end
    drop_tokens_if_none_ready()
    return place, cursor, deleted
end

-- Jobs that are handed back go to the front of the ready list, in the order in which they left it,
-- although they come one at a time. So each names the one that it must follow.
local MAX_PASSED = 1000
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
local function index_in_front(job)
    local index = index_in(new_front, job, 1)
    if index then
        return index
    end
    old_front = old_front or read_front('LRANGE', this_queue.ready, MAX_PASSED)
    local old_index = index_in(old_front, job, replaced_count + 1)
    if not old_index then
        return 0
    end
    for i = replaced_count + 1, old_index do
        new_front[#new_front + 1] = old_front[i]
    end
    replaced_count = old_index
    return #new_front
end

-- Takes effect in save_returns. `predecessor` is a payload, or ''.
local function return_job(payload, predecessor)
    local index = predecessor ~= '' and index_in_front(predecessor) or 0
    table.insert(new_front, index + 1, payload)
end

local function save_returns()
    if replaced_count > 0 then
        redis.call('LTRIM', this_queue.ready, replaced_count, -1)
    end
    for i = #new_front, 1, -1 do
        make_ready(this_queue, {new_front[i]}, 1, true)
    end
end
