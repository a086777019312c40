--#include outline

local UNSTATED_LEASE_MS = 15000 -- workers of version 1.0 do not say how long their leases are

-- A reserved payload's leases, newest first; none if a stock worker reserved it. proto/lease.h has
-- the format. Also gives the length of the longest, or 0.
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
