-- settle: reserved jobs become done, ready, delayed or failed, or have their reservation amended.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches, last_serial, failed, records,
--        steps, control, started, returning, ended
-- ARGV: confirmed_serial:int
-- REPEATED: action, reserved, payload, lease, delay_ms:int, id, attempts, summary,
--           brief_summary, max_exceptions:int, flow, result, next_payload, predecessor,
--           holds:int, refund_lease_ms:int
-- Each job also has a key for its attempts. core/store/lease/settle.h explains the arguments. A
-- retry that brings the job's exceptions to `max_exceptions` fails it instead. A failure with no
-- summary leaves no record. A retry that `holds` makes its group, or else its queue, wait as long.
-- If `reserved` is '', `payload` is a reference to a large job, whose bytes stay as they are.
-- A full Redis gets no attempts, the brief summary, and no long result.
-- Returns a settle_result for each job.

local notify, delayed, reserved, failed = KEYS.notify, KEYS.delayed, KEYS.reserved, KEYS.failed
local LATEST_ATTEMPTS = 9 -- kept beside the first
local ATTEMPTS_SECONDS = 7 * 86400 -- past the next attempt's due time

local now = server_time()
local is_full = is_redis_full(KEYS.last_serial)
local returned = {} -- reservations that end once save_returns has queued their jobs
local has_shares = redis.call('EXISTS', KEYS.started) == 1
local made_ready, made_delayed, first_due = 0, 0, nil

local function note_attempts(attempts_key, lines)
    local start = 1
    while start < #lines do
        local stop = find(lines, '\n', start, true)
        local line = sub(lines, start, stop - 1)
        local attempt = string.match(line, '%d+')
        redis.call('HSET', attempts_key, attempt, line)
        if attempt - LATEST_ATTEMPTS > 1 then
            redis.call('HDEL', attempts_key, attempt - LATEST_ATTEMPTS)
        end
        start = stop + 1
    end
end

-- Jobs may share an id, and no record may replace another.
local function unused_id(id)
    local candidate, suffix = id, 2
    while redis.call('ZSCORE', failed, candidate) do
        candidate = string.format('%s~%.0f', id, suffix)
        suffix = math.max(suffix + 1, now * 1e6)
    end
    return candidate
end

local function fail(id, payload, summary, attempts_key)
    add_record(failed, KEYS.records, unused_id(id), now, summary, payload,
        not is_full and read_attempts(attempts_key))
    redis.call('DEL', attempts_key)
end

-- Returns the payload as it waits.
local function retry(payload, delay, lease)
    if delay == 0 then
        make_ready(this_queue, {payload})
        made_ready = made_ready + 1
        return payload
    end
    local due = now + delay + made_delayed / 2 ^ 22 -- the smallest step, to keep their order
    if redis.call('ZADD', delayed, 'NX', due, payload) == 0 then
        -- An identical job is already delayed, so a lease keeps the two apart. Without the '~',
        -- this worker would later take that lease for a reservation that it had lost track of.
        payload = add_uncounted_lease(payload, '~' .. lease)
        redis.call('ZADD', delayed, due, payload)
    end
    made_delayed, first_due = made_delayed + 1, math.min(first_due or math.huge, due)
    return payload
end

-- Stores the job's failed attempts. Returns whether it has run out of exceptions.
local function update_attempts(job, attempts_key)
    if not is_full then
        note_attempts(attempts_key, job.attempts)
    end
    local is_out = job.max_exceptions ~= 0
        and redis.call('HINCRBY', attempts_key, 'exceptions', 1) >= job.max_exceptions
    if job.attempts ~= '' then
        redis.call('EXPIRE', attempts_key, math.ceil(job.delay_ms / 1000) + ATTEMPTS_SECONDS)
    end
    return is_out
end

local function finish(job, attempts_key, is_done)
    if is_done or job.summary == '' then
        redis.call('DEL', attempts_key)
    else
        fail(job.id, job.payload, is_full and job.brief_summary or job.summary, attempts_key)
    end
    job.ending = is_done and 'done' or 'failed'
    job.text = is_full and brief_result(job.result, is_done) or job.result
    made_ready = made_ready + finish_and_continue(job, job.next_payload)
end

local function keep_in_queue(job, expiry)
    if job.action == ACTION_AMEND then
        redis.call('ZADD', reserved, expiry, job.payload)
    elseif job.action == ACTION_RETURN then
        return_job(job.payload, job.predecessor)
        made_ready, job.waiting = made_ready + 1, job.payload
    elseif job.holds == 1 and job.share then
        job.waiting, job.held_ms = retry(job.payload, 0), math.ceil(now * 1000 + job.delay_ms)
    else
        local waiting = retry(job.payload, job.delay_ms / 1000, job.lease)
        job.waiting = job.share and is_share_ordered(job.share) and waiting
        if job.holds == 1 and redis.call('HEXISTS', KEYS.control, 'by') == 0 then
            hold_queue(KEYS.control, now * 1000 + job.delay_ms)
        end
    end
    if job.flow then
        extend_flow(job.flow, job.id, job.delay_ms)
    end
end

-- A worker has asked to start a debounced job, which must not.
local function turn_away(job, attempts_key, state)
    if state == 'replaced' then
        redis.call('DEL', attempts_key)
        job.ending, job.text = 'cancelled', ''
        finish_job(job)
    else
        -- It does not hold up an ordered group, as the job that it waits for may be behind it.
        note_blocked(job.flow.unique, retry(job.next_payload, BLOCKED_MS / 1000, job.lease))
    end
end

-- Ends the reservation. A job that never started gives back what it took of any rate.
local function unreserve(job, expiry, is_amended)
    local refund_ms = not is_amended and job.refund_lease_ms > 0
        and expiry * 1000 - job.refund_lease_ms
    if refund_ms then
        refund_limit(KEYS.control, refund_ms)
    end
    if job.action == ACTION_RETURN then
        returned[#returned + 1] = job.reserved
    else
        redis.call('ZREM', reserved, job.reserved)
    end
    if job.share and is_amended then
        move_share(job.reserved, job.payload, job.share)
    elseif job.share then
        end_share(job.reserved, job.share, job.waiting, job.held_ms, refund_ms)
        made_ready = math.max(made_ready, 1) -- another of its group may start
    end
end

local function settle(job, attempts_key)
    if job.reserved == '' then
        job.reserved = follow_reference(reserved, job.payload) or ''
        job.payload, job.next_payload = job.reserved, restore_data(job.next_payload, job.reserved)
    end
    local expiry = redis.call('ZSCORE', reserved, job.reserved)
    if not expiry then
        return SETTLED_NOTHING
    end

    job.share = has_shares and redis.call('HGET', KEYS.started, job.reserved)
    local is_out_of_exceptions = update_attempts(job, attempts_key)
    job.action = is_out_of_exceptions and ACTION_FAIL or job.action
    job.flow = job.flow ~= '' and parse_flow(job.flow)
    if job.action == ACTION_AMEND and job.flow and job.flow.debounce then
        local state = start_debounced(job.flow.unique, job.id)
        if state ~= 'started' then
            turn_away(job, attempts_key, state)
            unreserve(job, expiry, false)
            return SETTLED_NOTHING
        elseif job.payload == job.reserved then
            return SETTLED_AS_ASKED
        end
    end

    if job.action == ACTION_DONE or job.action == ACTION_FAIL then
        finish(job, attempts_key, job.action == ACTION_DONE)
    else
        keep_in_queue(job, expiry)
    end
    unreserve(job, expiry, job.action == ACTION_AMEND)
    return is_out_of_exceptions and SETTLED_OUT_OF_EXCEPTIONS or SETTLED_AS_ASKED
end

read_last_serial(KEYS.last_serial, ARGV.confirmed_serial)
pass_memory_limit(notify)
open_flows(now)

local results = {}
for i = 1, REPEATS do
    results[i] = settle(repeated_args(i), KEYS[FIXED_KEYS + i])
end
save_returns()
if returned[1] then
    redis.call('ZREM', reserved, unpack(returned))
end
save_flows()
if made_ready > 0 then
    wake(notify, made_ready)
end
if first_due then
    wake_if_first_due(notify, delayed, first_due)
end
return results
