-- complete: the usual case of settle for jobs with a flow, in less time. They are done at their
-- first attempt, no step follows them, and their queue has no groups.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches, last_serial
-- ARGV: confirmed_serial:int
-- REPEATED: reserved, id, flow, result
-- Returns a settle_result for each job, and then 1 if any of them may have kept its result, else 0.

local now = server_time()
local is_full = is_redis_full(KEYS.last_serial)
read_last_serial(KEYS.last_serial, ARGV.confirmed_serial)
pass_memory_limit(KEYS.notify)
open_flows(now)

local jobs, fields, field_count = {}, {}, 0
for i = 1, REPEATS do
    local job = repeated_args(i)
    local flow = parse_flow(job.flow)
    jobs[i], job.flow = job, flow
    if flow.unique then
        field_count = field_count + 2
        fields[field_count - 1], fields[field_count] = 'u:' .. flow.unique, 'r:' .. job.id
    end
end
prefetch_fields(fields)

-- One table serves for all the jobs, as it takes long to add members to each.
local results, keeps_any, done = {}, false, {ending = 'done'}
for i = 1, #jobs do
    local job, flow = jobs[i], jobs[i].flow
    if redis.call('ZREM', KEYS.reserved, job.reserved) == 1 then
        done.flow, done.id = flow, job.id
        done.text = is_full and brief_result(job.result, true) or job.result
        results[i], keeps_any = SETTLED_AS_ASKED, finish_job(done) or keeps_any
    else
        results[i], keeps_any = SETTLED_NOTHING, keeps_any or keep_of(flow, job.id)
    end
    keeps_any = keeps_any or flow.keep or flow.root
end
save_flows()
results[REPEATS + 1] = keeps_any and 1 or 0
return results
