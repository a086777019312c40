--#include clock
--#include wake_due

-- Jobs for one time keep their order by scores that are `step` apart. Returns the last score of
-- the run that starts at `due`, if there is one. The search reaches two steps further for each job
-- that it finds, so it passes a run of any length, but never strays far among jobs for other times.
-- It counts one call's worth ahead, so that the next search covers what this call adds.
local function last_in_run(delayed, due, step)
    local count, reach = 0
    repeat
        local known = count
        reach = due + 2 * count * step
        count = redis.call('ZCOUNT', delayed, due, reach + 1000 * step)
    until count == known

    local rank = count > 0 and redis.call('ZCOUNT', delayed, '-inf', reach) - 1 or -1
    local last = rank >= 0 and tonumber(redis.call('ZRANGE', delayed, rank, rank, 'WITHSCORES')[2])
    return last and last >= due and last
end

-- Adds the payloads jobs[first..], 1000 at most, in order. `when` is '' for now, '+MS' for a
-- delay, or Unix milliseconds. Its first write adds data, so a full Redis refuses it whole.
local function enqueue(queue, when, jobs, first)
    local ready, notify, delayed = queue.ready, queue.notify, queue.delayed
    local now = when ~= '' and server_time()
    local due = now and tonumber(when) / 1000 + (string.sub(when, 1, 1) == '+' and now or 0)
    redis.call('LLEN', notify) -- fails now, not after the write, if the key has another type

    local start, step
    if due then
        start = math.max(due, now)
        step = 2 ^ (select(2, math.frexp(start)) - 53) -- the smallest that a score can show
        local last = last_in_run(delayed, start, step)
        if last then
            start = last + step
        elseif due <= now and redis.call('ZCOUNT', delayed, due, now) == 0 then
            start = nil -- its time has come, and it overtakes no job that was pushed for that time
        end
    end

    if not start then
        redis.call('RPUSH', ready, unpack(jobs, first))
        wake(notify, #jobs - first + 1)
        return
    end

    local scored = {}
    for i = 0, #jobs - first do
        scored[2 * i + 1] = start + i * step
        scored[2 * i + 2] = jobs[first + i]
    end
    redis.call('ZADD', delayed, unpack(scored))
    wake_if_first_due(notify, delayed, start)
end
