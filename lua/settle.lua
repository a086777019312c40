-- settle: reserved jobs become done, ready, delayed or failed, or have their reservation amended.
-- KEYS: ready, notify, delayed, reserved, witness, failed, records, flows, expiries, batches,
--       steps; for each job: history
-- ARGV: confirmed serial; for each job: action, reserved payload, new payload, lease, delay ms,
--       id, failed attempts (a JSON object a line), summary, brief summary, most exceptions,
--       flow, result or cause, next payload of its chain, payload that a return must follow
-- The actions are done, retry (to the back), return (to the front), fail and amend. A retry that
-- brings the job's exceptions to `most exceptions`, unless that is 0, fails it instead. A failure
-- with no summary leaves no record.
-- With no reserved payload, the new one is a reference (see outline.lua), and the job's bytes stay.
-- A full Redis gets no attempts, the brief summary, and no long result.
-- Returns for each job: 0 if it was no longer reserved, 1 if done as asked, 2 if failed instead.

--#include clock
--#include memory
--#include wake_due
--#include lease
--#include witness
--#include record_add
--#include flow_parse
--#include chain
--#include full
--#include returns
--#include reference

local ready, notify, delayed, reserved, witness, failed, records = unpack(KEYS, 1, 7)
local steps = KEYS[11]
local FIXED_KEYS, ARGS_EACH = 11, 14
local LATEST_ATTEMPTS = 9 -- kept beside the first
local HISTORY_SECONDS = 7 * 86400 -- past the next attempt's due time
local GONE, SETTLED, OUT_OF_EXCEPTIONS = 0, 1, 2

local now = server_time()
local is_full = is_redis_full(witness)
local returned = {} -- reservations that end once save_returns has queued their jobs
local made_ready, made_delayed, first_due = 0, 0, nil

local function note_attempts(history, lines)
    local start = 1
    while start < #lines do
        local stop = find(lines, '\n', start, true)
        local line = sub(lines, start, stop - 1)
        local attempt = string.match(line, '%d+')
        redis.call('HSET', history, attempt, line)
        if attempt - LATEST_ATTEMPTS > 1 then
            redis.call('HDEL', history, attempt - LATEST_ATTEMPTS)
        end
        start = stop + 1
    end
end

local function read_attempts(history)
    local fields, attempts, lines = redis.call('HGETALL', history), {}, {}
    for i = 1, #fields, 2 do
        local attempt = tonumber(fields[i])
        if attempt then
            attempts[#attempts + 1] = attempt
            lines[attempt] = fields[i + 1]
        end
    end
    table.sort(attempts)
    for i, attempt in ipairs(attempts) do
        attempts[i] = lines[attempt]
    end
    return '[' .. table.concat(attempts, ',') .. ']'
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

local function fail(id, payload, summary, history)
    add_record(failed, records, unused_id(id), now, summary, payload,
        not is_full and read_attempts(history))
    redis.call('DEL', history)
end

local function retry(payload, delay, lease)
    if delay == 0 then
        redis.call('RPUSH', ready, payload)
        made_ready = made_ready + 1
        return
    end
    local due = now + delay + made_delayed / 2 ^ 22 -- the smallest step, to keep their order
    if redis.call('ZADD', delayed, 'NX', due, payload) == 0 then
        -- Marked, or this holder would take the twin's next reservation for a stray of its own.
        redis.call('ZADD', delayed, due, add_uncounted_lease(payload, '~' .. lease))
    end
    made_delayed, first_due = made_delayed + 1, math.min(first_due or math.huge, due)
end

local function advance_flow(flow, id, action, delay_ms, text, next_payload)
    if action ~= 'done' and action ~= 'fail' then
        return prolong_flow(flow, id, tonumber(delay_ms))
    end
    local is_done = action == 'done'
    made_ready = made_ready + end_and_go_on(ready, steps, flow, id, is_done and 'done' or 'failed',
        is_full and brief_result(text, is_done) or text, next_payload)
end

local function settle(history, action, member, payload, lease, delay_ms, id, attempts, summary,
                      brief_summary, most_exceptions, flow, text, next_payload, predecessor)
    if member == '' then
        member = follow_reference(reserved, payload) or ''
        payload, next_payload = member, restore_data(next_payload, member)
    end
    local expiry = redis.call('ZSCORE', reserved, member)
    if not expiry then
        return GONE
    end

    local result, delay = SETTLED, delay_ms / 1000
    if not is_full then
        note_attempts(history, attempts)
    end
    if most_exceptions ~= '0'
        and redis.call('HINCRBY', history, 'exceptions', 1) >= tonumber(most_exceptions) then
        action, result = 'fail', OUT_OF_EXCEPTIONS
    end
    if attempts ~= '' then
        redis.call('EXPIRE', history, math.ceil(delay) + HISTORY_SECONDS)
    end

    if action == 'done' or (action == 'fail' and summary == '') then
        redis.call('DEL', history)
    elseif action == 'fail' then
        fail(id, payload, is_full and brief_summary or summary, history)
    elseif action == 'amend' then
        redis.call('ZADD', reserved, expiry, payload)
    elseif action == 'return' then
        return_job(ready, payload, predecessor)
        made_ready = made_ready + 1
    else
        retry(payload, delay, lease)
    end
    if flow ~= '' then
        advance_flow(parse_flow(flow), id, action, delay_ms, text, next_payload)
    end
    if action == 'return' then
        returned[#returned + 1] = member
    else
        redis.call('ZREM', reserved, member)
    end
    return result
end

read_witness(witness, ARGV[1])
pass_memory_limit(notify)
open_flows(8, now)

local results = {}
for i = 1, #KEYS - FIXED_KEYS do
    local first = 2 + (i - 1) * ARGS_EACH
    results[i] = settle(KEYS[FIXED_KEYS + i], unpack(ARGV, first, first + ARGS_EACH - 1))
end
save_returns(ready)
if returned[1] then
    redis.call('ZREM', reserved, unpack(returned))
end
save_flows(ready, notify)
if made_ready > 0 then
    wake(notify, made_ready)
end
if first_due then
    wake_if_first_due(notify, delayed, first_due)
end
return results
