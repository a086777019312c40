-- Leases, in the format of proto/job/lease.h. Payloads are patched as text, because cjson would
-- change their data.

local find, sub = string.find, string.sub

-- Adds a lease that counts no attempt, to any bytes at all.
local function add_uncounted_lease(payload, lease)
    local _, brace = find(payload, '^%s*{')
    if brace then
        return sub(payload, 1, brace) .. '"lease":"' .. lease .. '?",' .. sub(payload, brace + 1)
    end
    return '{"lease":"' .. lease .. '?"}' .. payload
end

-- Where the digits of the payload's own `attempts` start and end, searching from `from` on, and
-- where its ending starts if it is known by that. It is certainly the payload's own if no object
-- opens before it, or none closes after it.
local function find_attempts(payload, from)
    for _ = 1, 4 do
        local name, colon = find(payload, '"attempts":', from, true)
        if not name then
            return nil
        end
        local _, _, first, after = find(payload, '^%s*()%d+()%s*[,}]', colon + 1)
        if first and after - first < 10 and string.byte(payload, name - 1) ~= 92 -- a backslash
            and (after - first == 1 or sub(payload, first, first) ~= '0') then
            if (find(payload, '{', 2, true) or colon) > name then
                return first, after, nil
            elseif find(payload, '}', after, true) == #payload then
                return first, after, name - 1
            end
        end
        from = colon
    end
end

-- Lua hashes every string that it makes, and to cut one and join it makes two. From this size on
-- it is cheaper to have Redis do that.
local SPLICED_JOB_BYTES = 8192

-- Puts `ending` in place of all that follows the first `kept` bytes, which must be shorter. The
-- work is done in the string key `scratch`, which replicas do not see: the caller must set it anew.
local function splice_in_redis(scratch, payload, kept, ending)
    redis.set_repl(redis.REPL_NONE)
    redis.call('SET', scratch, payload)
    local length = redis.pcall('SETRANGE', scratch, kept, ending) -- proto-max-bulk-len limits it
    redis.set_repl(redis.REPL_ALL)
    return type(length) == 'number' and redis.call('GET', scratch)
end

-- Neighbours in a queue mostly end alike, so the last ending seen is tried first.
local last_ending, head_end, new_count, new_tail = ',"attempts":0}', -3, '1,"lease":"', '"}'
local search_from = -48

-- Counts an attempt and adds the lease `stem .. digit`. Where `attempts` is not plain to see, the
-- lease counts none, and the worker amends the reservation before it starts the job. A payload
-- is spliced in the key `scratch`, if that is given.
local function add_lease(payload, stem, digit, scratch)
    if sub(payload, -#last_ending) == last_ending then
        return scratch and splice_in_redis(scratch, payload, #payload + head_end + 1,
                new_count .. stem .. digit .. new_tail)
            or sub(payload, 1, head_end) .. new_count .. stem .. digit .. new_tail
    end

    local first, after, ending_start = find_attempts(payload, search_from)
    if not first then
        search_from = search_from == 1 and -48 or 1
        first, after, ending_start = find_attempts(payload, search_from)
    end
    if not first then
        return add_uncounted_lease(payload, stem .. digit)
    end

    local count = string.format('%d,"lease":"', sub(payload, first, after - 1) + 1)
    if ending_start and #payload - ending_start < 48 then
        last_ending, head_end = sub(payload, ending_start), first - #payload - 2
        new_count, new_tail = count, '"' .. sub(payload, after)
    end
    return scratch and first > #payload / 2 and splice_in_redis(scratch, payload, first - 1,
            count .. stem .. digit .. '"' .. sub(payload, after))
        or sub(payload, 1, first - 1) .. count .. stem .. digit .. '"' .. sub(payload, after)
end

local function lease_text(owner, serial)
    return string.format('%s:%.0f', owner, serial)
end

-- Each owner of leases has a key with the highest serial that was reserved for it in this queue.
-- The key is written with each reservation, so a failover that loses one loses both. That tells
-- "someone took the job" from "Redis forgot the reservation".

-- Raises an error if Redis has forgotten the serial `confirmed`.
local function read_last_serial(key, confirmed)
    local serial = tonumber(redis.call('GET', key)) or 0
    if serial < tonumber(confirmed) then
        error('REWOUND Redis has lost writes that it had confirmed', 0)
    end
    return serial
end

local function write_last_serial(key, serial)
    redis.call('SET', key, serial, 'EX', '86400')
end

-- A reference stands for a reserved job that is too large to send: see outline_of.
local function reference_to(reserved, job, leases)
    return redis.call('ZSCORE', reserved, job) .. ' ' .. leases[1].text
end

-- The reserved job that a reference stands for; nil if it has been renewed or taken.
local function follow_reference(reserved, reference)
    local score, lease = string.match(reference, '(%S+) (.*)')
    for _, job in ipairs(redis.call('ZRANGEBYSCORE', reserved, score, score)) do
        if string.find(job, lease, 1, true) then
            return job
        end
    end
end

local UNSTATED_LEASE_MS = 15000 -- workers of version 1.0 do not say how long their leases are

-- A reserved payload's leases, newest first; none if a stock worker reserved it. proto/job/lease.h
-- has the format. Also gives the length of the longest, or 0.
local function read_leases(job)
    local leases, longest_ms = {}, 0
    local _, quote = string.find(job, '"lease":"', 1, true)
    while quote do
        local text, ms, serial, mark =
            string.match(job, '^([%w._-]*:%d+/%x+%+?(%d*):(%d+))(%??)', quote + 1)
        if text then
            leases[#leases + 1] = {text = text, serial = tonumber(serial), is_counted = mark == ''}
            longest_ms = math.max(longest_ms, tonumber(ms) or UNSTATED_LEASE_MS)
        end
        _, quote = string.find(job, '"lease":"', quote, true)
    end
    return leases, longest_ms
end

-- Sorts expired jobs into:
--   jobs            those whose lease is no longer than `max_lease_ms`, the last reserved first
--   large           but for a large one of those, {its outline, a reference to it}
--   passed_over_ms  the length of the shortest lease that was too long
local function choose_abandoned(reserved, expired, max_lease_ms)
    local choice, serials = {jobs = {}}, {}
    for i, job in ipairs(expired) do
        local leases, lease_ms = read_leases(job)
        local outline = lease_ms <= max_lease_ms and leases[1] and #job > LARGE_JOB_BYTES
            and outline_of(job, leases)
        if outline then
            choice.large = {outline, reference_to(reserved, job, leases)}
        elseif lease_ms <= max_lease_ms then
            choice.jobs[#choice.jobs + 1] = job
            serials[job] = (leases[1] and leases[1].serial or 0) + i / (#expired + 1)
        else
            choice.passed_over_ms = math.min(choice.passed_over_ms or lease_ms, lease_ms)
        end
    end
    table.sort(choice.jobs, function(a, b) return serials[a] > serials[b] end)
    return choice
end
