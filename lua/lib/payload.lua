-- All that scripts know of a payload, apart from its lease. proto/job/envelope.c writes new
-- payloads, and the patterns here rely on its order of members.

-- What scripts need of a decoded `flow` member (see proto/job/flow.h), whoever wrote it.
local function checked_flow(flow)
    local function member(name, kind)
        return type(flow) == 'table' and type(flow[name]) == kind and flow[name] or nil
    end
    local keep = member('keep', 'number')
    return {
        root = member('root', 'string'), unique = member('unique', 'string'),
        batch = member('batch', 'string'), goes_on = (member('then', 'table') or {})[1] ~= nil,
        debounce = member('unique', 'string') and member('debounce', 'boolean'),
        keep = keep and keep >= 0 and keep < 1e13 and math.floor(keep) or nil,
    }
end

local known_flows = {}

local function parse_flow(text)
    -- Each unique job has a flow of its own, and mostly nothing else in it.
    local key = not known_flows[text] and string.match(text, '^{"unique":"([^"\\]*)"}$')
    if key then
        return {unique = key}
    end
    known_flows[text] = known_flows[text] or checked_flow(select(2, pcall(cjson.decode, text)))
    return known_flows[text]
end

-- The flow of any bytes at all, and the job's id; nil if they have none.
local function read_flow(payload)
    if string.find(payload, '"flow":', 1, true) then
        local _, job = pcall(cjson.decode, payload)
        if type(job) == 'table' and type(job.uuid) == 'string' then
            return checked_flow(job.flow), job.uuid
        end
    end
end

-- The id and the text of the flow of a new payload; nil if it has no flow.
local function split_new_payload(payload)
    return string.match(payload, '^{"uuid":"([^"]*)","flow":(.-),"displayName":')
end

-- The flow of a new payload, which is empty if it has none.
local function new_flow(payload)
    return parse_flow(select(2, split_new_payload(payload)) or '{}')
end

-- The id and the keep of a new payload whose flow has no other member; else nil.
local function split_kept_payload(payload)
    local id, keep = string.match(payload, '^{"uuid":"([^"]*)","flow":{"keep":(%d+)}')
    if id and #keep <= 13 then
        return id, tonumber(keep)
    end
end

-- The id of a payload that proto/job/envelope.c wrote.
local function step_id(payload)
    return string.match(payload, '^{"uuid":"([^"]*)')
end

-- A new payload, with another id.
local function with_id(payload, id)
    local middle = string.match(payload, '^{"uuid":"[^"]*(.*,"id":")')
    return '{"uuid":"' .. id .. middle .. id .. '","attempts":0}'
end

local API_KEY_SCOPE = 'queue-work:api:' -- as in proto/job/api_job.h

-- A unique key that is empty, but for that scope, stands for the job's name and data. Returns the
-- key, and the payload with it.
local function fill_unique(payload, key)
    if key ~= '' and key ~= API_KEY_SCOPE then
        return key, payload
    end
    local name, data = string.match(payload, '"displayName":(.-),"job":.-,"data":(.*),"createdAt":')
    local _, quote = string.find(payload, '"unique":"' .. key, 1, true)
    local hash = redis.sha1hex(name .. data)
    return key .. hash, string.sub(payload, 1, quote) .. hash .. string.sub(payload, quote + 1)
end

-- Completes a payload whose `head` came from envelope_add_head, as envelope_add_tail would.
local function complete_payload(head, data, now_ms)
    return head .. data .. string.format(',"createdAt":%.3f,"id":"%s","attempts":0}',
        now_ms / 1000, step_id(head))
end

-- Whether the job may have attempts or a result, which have keys of their own.
local function may_have_own_keys(payload)
    return string.sub(payload, -13) ~= '"attempts":0}' or string.find(payload, '"keep":', 1, true)
end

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

    local outline = {flow = members.flow, tags = members.tags}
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

-- The next payload of a chain was made from the job's outline, and so lacks the data.
local function restore_data(next_payload, job)
    local first, after = string.match(next_payload, '"data":()"%(%d+ bytes%)"(),"createdAt":')
    if not first then
        return next_payload
    end
    local data = string.match(job, ',"data":(.*),"createdAt":') or '{}'
    return string.sub(next_payload, 1, first - 1) .. data .. string.sub(next_payload, after)
end

local function is_php_object(payload)
    return string.find(payload, 'CallQueuedHandler@call', 1, true)
end
