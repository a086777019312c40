-- The reserved job that a reference of outline.lua stands for; nil if it has been renewed or taken.
local function follow_reference(reserved, reference)
    local score, lease = string.match(reference, '(%S+) (.*)')
    for _, job in ipairs(redis.call('ZRANGEBYSCORE', reserved, score, score)) do
        if string.find(job, lease, 1, true) then
            return job
        end
    end
end

-- The next payload of a chain was made from the job's outline, and so lacks the data.
local function restore_data(next_payload, job)
    local first, after = string.match(next_payload, '"data":()"%(%d+ bytes%)"(),"createdAt":')
    if not first then
        return next_payload
    end
    local data = string.match(job, ',"data":(.*),"createdAt":') or '{}'
    return string.sub(next_payload, 1, first - 1) .. data .. string.sub(next_payload, after)
end
