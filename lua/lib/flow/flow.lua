-- What becomes of unique keys, results, batches and chains as their jobs move.

-- How long to keep the job's own result, or nil. A duplicate of it may have asked for it.
local function keep_of(flow, id)
    local keep = not flow.batch and flow.keep or nil
    return (keep or flow.unique) and read_result(id) or keep
end

-- The job, or the next of its chain, is queued again.
local function extend_flow(flow, id, delay_ms)
    id = flow.root or id
    if flow.unique and (read_field('u:' .. flow.unique) or id) == id then
        take_unique_key(flow.unique, id, delay_ms)
    end
    if flow.batch then
        change_batch(flow.batch, delay_ms)
    end
    local keep = keep_of(flow, id)
    if keep then
        expect_result(id, keep, delay_ms)
    end
end

-- `ending` is 'done' with the result, 'failed' with the cause, or 'cancelled'. Returns what keep_of
-- gives, if the flow ends here.
local function end_flow(flow, id, ending, text)
    if ending == 'done' and flow.goes_on then
        return extend_flow(flow, id, 0)
    end
    id = flow.root or id
    local unique_field = flow.unique and 'u:' .. flow.unique
    if unique_field and read_field(unique_field) == id then
        write_field(unique_field, false)
    end
    if flow.debounce then
        end_debounced(flow.unique, id)
    end

    local batch = flow.batch and change_batch(flow.batch)
    if batch and count_ending(flow.batch, batch, id, ending) and batch.keep and text ~= '' then
        add_batch_result(flow.batch, batch, ending .. ':' .. id .. ':' .. text)
    end
    local keep = keep_of(flow, id)
    if keep then
        write_result(id, keep, ending, text, result_life(keep))
    end
    return keep
end

-- Takes back the failure of a job with a flow.
local function undo_failure(flow, id)
    extend_flow(flow, id, 0)
    local batch = flow.batch and read_batch(flow.batch)
    if batch and mark_job(flow.batch, batch, flow.root or id, 'f', UNMARKED) then
        batch.failed = batch.failed - 1
    end
end

-- After a failover a job of a chain may end twice. The step that follows has the same id both
-- times, so a sorted set of the latest steps' ids, by when they were pushed, keeps the second out.
local MAX_STEPS, STEPS_SECONDS = 10000, 3600

-- Returns false if the step has been noted before.
local function note_step(id, now)
    if redis.call('ZADD', KEYS.steps, 'NX', now, id) == 0 then
        return false
    end
    redis.call('ZREMRANGEBYRANK', KEYS.steps, 0, -MAX_STEPS - 1)
    redis.call('EXPIRE', KEYS.steps, STEPS_SECONDS)
    return true
end
