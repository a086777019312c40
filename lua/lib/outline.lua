-- A large job may be what killed its worker, by not fitting in memory. So the worker that reclaims
-- one judges it by an outline, and settles it by a reference, without ever loading it.
local LARGE_JOB_BYTES = 1024 * 1024

-- The job's settings, and the newest of its `leases`. Nil if it should be loaded after all.
local function outline_of(job, leases)
    local is_readable, members = pcall(cjson.decode, job)
    if not is_readable or type(members) ~= 'table' then
        -- A worker can read more than cjson does, so one more gets to try.
        if #leases == 1 then
            return nil
        end
        members = {}
    end

    local outline = {flow = members.flow}
    for name, value in pairs(members) do
        if name ~= 'lease' and type(value) ~= 'table' and #tostring(value) <= 1024 then
            outline[name] = value
        end
    end
    outline.data = string.format('(%d bytes)', #job)
    outline.attempts = tonumber(outline.attempts) or 0
    for _, lease in ipairs(leases) do
        outline.attempts = outline.attempts + (lease.is_counted and 0 or 1)
    end
    return '{"lease":"' .. leases[1].text .. '",' .. string.sub(cjson.encode(outline), 2)
end

local function reference_to(reserved, job, leases)
    return redis.call('ZSCORE', reserved, job) .. ' ' .. leases[1].text
end
