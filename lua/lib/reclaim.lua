local UNSTATED_LEASE_MS = 15000 -- workers of version 1.0 do not say how long their leases are

-- The length of the longest lease in a reserved payload, and the serial of its newest; both 0 if a
-- stock worker reserved it. proto/lease.h has the format.
local function read_leases(job)
    local longest_ms, newest = 0, nil
    local _, quote = string.find(job, '"lease":"', 1, true)
    while quote do
        local ms, serial = string.match(job, '^[%w._-]*:%d+/%x+%+?(%d*):(%d+)', quote + 1)
        if serial then
            longest_ms = math.max(longest_ms, tonumber(ms) or UNSTATED_LEASE_MS)
            newest = newest or tonumber(serial)
        end
        _, quote = string.find(job, '"lease":"', quote, true)
    end
    return longest_ms, newest or 0
end

-- Of expired jobs, those whose lease is no longer than `max_lease_ms`, the last reserved first.
-- Also gives the length of the shortest lease that was too long, or nil.
local function choose_abandoned(expired, max_lease_ms)
    local jobs, serials, passed_over_ms = {}, {}, nil
    for i, job in ipairs(expired) do
        local lease_ms, serial = read_leases(job)
        if lease_ms <= max_lease_ms then
            jobs[#jobs + 1], serials[job] = job, serial + i / (#expired + 1)
        else
            passed_over_ms = math.min(passed_over_ms or lease_ms, lease_ms)
        end
    end
    table.sort(jobs, function(a, b) return serials[a] > serials[b] end)
    return jobs, passed_over_ms
end
