-- lookup: what a queue knows of some ids. Changes nothing.
-- QUEUE: ready, notify, delayed, reserved, failed, flows
-- ARGV: wants_unfinished:int
-- Then come up to 1000 ids, and a results key for each if results are wanted.
-- Returns a sum of id_kind for each id. In a queue too long to search, any id may be unfinished.

local failed, flow_fields = KEYS.failed, KEYS.flows
local MAX_JOBS = 200

-- The unfinished jobs as one text, or nil if that would be too much to search for every id.
local function read_unfinished()
    local count, jobs = count_unfinished_jobs(), {}
    local function note(job)
        jobs[#jobs + 1] = job
    end
    if count > MAX_JOBS or count > 0 and scan_queue(PLACE_DELAYED, '0', note) then
        return nil
    end
    local text = table.concat(jobs)
    return #text * (#ARGV - FIXED_ARGS) <= 1024 * 1024 and text or nil
end

local unfinished = ARGV.wants_unfinished == '0' and '' or read_unfinished()
local has_failed = redis.call('EXISTS', failed) == 1
local has_flows = redis.call('EXISTS', flow_fields) == 1

local reply = {}
for i = 1, #ARGV - FIXED_ARGS do
    local id, results = ARGV[FIXED_ARGS + i], KEYS[FIXED_KEYS + i]
    local has_result = has_flows and redis.call('HEXISTS', flow_fields, 'r:' .. id) == 1
        or results and redis.call('EXISTS', results) == 1
    reply[i] = (has_failed and redis.call('ZSCORE', failed, id) and ID_FAILED or 0)
        + (has_flows and redis.call('HEXISTS', flow_fields, 'b:' .. id) * ID_BATCH or 0)
        + (has_result and ID_RESULT or 0)
        + ((not unfinished or string.find(unfinished, id, 1, true)) and ID_UNFINISHED or 0)
end
return reply
